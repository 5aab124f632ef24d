// Kernels that know nothing of batches.
#define ITEM get_global_id(0)
#define DEFINE_SCALE(name, factor) long name(long v) { return factor * v + ITEM; }

typedef global const short *const samples;

static size_t remaining(void);
DEFINE_SCALE(triple, 3)

// The driver's own macro picks the branch.
#if __OPENCL_VERSION__ >= 110
static size_t remaining(void) { return get_global_size(0) - ITEM; }
#else
#error "OpenCL 1.0"
#endif

kernel void inner(global long *restrict out, long value)
{
    out[2 * ITEM + 1] = value + remaining();
}

kernel void outer(global long *const restrict out, samples in, constant int *steps, global const float pairs[][2])
{
    out[2 * ITEM] = triple(in[ITEM]) + steps[ITEM];
    inner(out, pairs[ITEM][1]);
}

kernel void grouped(global long *out)
{
    out[ITEM] = get_group_id(0) * 1000000 + get_num_groups(0) * 1000 + get_local_id(0);
}
