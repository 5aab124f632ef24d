/* Kernels that do almost nothing, for cases that measure everything else. Each has an item for each element. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#ifndef ELEMENT
#define ELEMENT int
#endif

kernel void vector_increase(global ELEMENT *a, ELEMENT amount)
{
    a[get_global_id(0)] += amount;
}

kernel void vector_scale(global ELEMENT *out, global const ELEMENT *in, ELEMENT factor)
{
    const size_t i = get_global_id(0);
    out[i] = factor * in[i];
}
