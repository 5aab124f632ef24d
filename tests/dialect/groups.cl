// Work-items, local memory, copies and atomics.
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

size_t place(void)
{
    return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}

// One decimal digit for each answer.
kernel void ids(global long *out)
{
    long digits = get_work_dim();
    for (uint d = 0; d < 3; d++)
        digits = digits * 10000 + get_group_id(d) * 1000 + get_num_groups(d) * 100 + get_local_id(d) * 10 + get_local_size(d);
    out[place()] = digits + get_global_offset(0);
}

kernel void exact(global int *out)
{
    constant int steps[] = {0, 10, 20};
    out[place()] = place() + get_global_size(2) + steps[place() % 3];
}

#define SHARED local
typedef SHARED int *cursor;

// Each array is read back to front, so a private copy or a shared pointer would show.
kernel __attribute__((reqd_work_group_size(4 * 4, 1, 1))) void
reverse(global int *out, global const int *in, local char *bytes, local int4 vectors[], cursor const words)
{
    SHARED int fixed[16], *mine = fixed + get_local_id(0), first;
    local struct {
        float2 pairs[16];
    } record;
    int l = get_local_id(0), x = in[get_global_id(0)];
    cursor other = words + 15 - l;
    *mine = x;
    bytes[l] = l;
    vectors[l].yw = (int2)(x, 2 * x);
    words[l] = 4 * x;
    record.pairs[l] = 8 * x;
    if (l == 0)
        first = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    int4 v = vectors[bytes[15 - l]];
    out[get_global_id(0)] = fixed[15 - l] + v.y + v.w + *other + (int)record.pairs[15 - l].y + first;
}

// Gathers every second element, and scatters to every third.
kernel void copies(global int *out, global const int *in)
{
    local int plain[24], gathered[24];
    size_t group = get_group_id(0);
    prefetch(in, 24);
    event_t events[2];
    events[0] = async_work_group_copy(plain, in + 24 * group, 24, 0);
    events[1] = async_work_group_strided_copy(gathered, in + 48 * group, 24, 2, 0);
    wait_group_events(2, events);
    for (int i = get_local_id(0); i < 24; i += get_local_size(0))
        plain[23 - i] += 1000 * gathered[23 - i];
    mem_fence(CLK_LOCAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_strided_copy(out + 72 * group, plain, 24, 3, 0);
    wait_group_events(1, &done);
}

#define UPDATE(f, T, cells, v)                                                                                         \
    f##_add(cells, v);                                                                                                 \
    f##_sub(cells + 1, v);                                                                                             \
    f##_inc(cells + 2);                                                                                                \
    f##_dec(cells + 3);                                                                                                \
    f##_min(cells + 4, v);                                                                                             \
    f##_max(cells + 5, v);                                                                                             \
    f##_or(cells + 6, (T)1 << g % 20);                                                                                 \
    f##_and(cells + 7, ~((T)1 << g % 3));                                                                              \
    f##_xor(cells + 8, g + 1);                                                                                         \
    f##_add(cells + 10, f##_xchg(cells + 9, g));                                                                       \
    for (T seen = 0, old; (old = f##_cmpxchg(cells + 11, seen, seen + 2)) != seen;)                                    \
        seen = old

// One group of 64. Every cell starts as 15.
kernel void atomics(global int *ints, global uint *uints, global long *longs, global int *locals, global float *real)
{
    volatile local int cells[12];
    int g = get_global_id(0);
    if (g < 12)
        cells[g] = 15;
    barrier(CLK_LOCAL_MEM_FENCE);
    UPDATE(atomic, int, ints, g - 20);
    UPDATE(atom, uint, uints, (uint)(g - 20));
    UPDATE(atom, long, longs, (g - 20) * 0x100000000L);
    UPDATE(atomic, int, cells, g - 20);
    real[1 + g] = atomic_xchg(real, g + 0.5f);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (g < 12)
        locals[g] = cells[g];
}
