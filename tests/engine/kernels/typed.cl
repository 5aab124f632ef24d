#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void offset(global T *a, T amount)
{
    a[get_global_id(0)] += amount;
}
