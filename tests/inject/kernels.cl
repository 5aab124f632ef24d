/* These change no data, so they give the same results on drivers that run no kernels. They are wordy so that reading
 * and rewriting them takes many kinds of allocation. */
#include "kernels.inc"

#if defined(ELEMENT) && STEP > 0
typedef ELEMENT element;
#else
typedef int element;
#endif

typedef struct {
    element value;
    float4 spare;
} boxed;

constant int zeros[] = {0, 0};

static element unbox(element value)
{
    const boxed box = {.value = value, .spare = (float4)(0.0f, (float2)(1.0f), 2.0f)};
    return box.value + convert_int(box.spare.wzyx.w) + zeros[get_global_id(0) % 2];
}

kernel void JOIN(ke, ep)(global element *x, global const element *table, element nothing)
{
    const size_t i = get_global_id(0);
    for (int turn = 0; turn < STEP; turn++)
        x[i] = unbox(x[i]) + nothing * table[0];
}

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void share(global element *x, local element *room)
{
    local element spare[8];
    spare[get_local_id(0)] = room[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = room[get_local_id(0)] & spare[get_local_id(0)];
}
