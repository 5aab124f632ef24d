//-DWIDTH=2 -UN -I . -cl-fast-relaxed-math
#include "shared.h"
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define JOIN(a, b) a##b
#define VECTOR(type, n) JOIN(type, n)
#define SAY(format, ...) printf(#format, ##__VA_ARGS__)
#if defined(__NV_CL_C_VERSION) && (WIDTH << 1) % 3 > 0
#define SCALE 2
#elif __OPENCL_VERSION__ >= 120 ? 1 : 'a' / 2
#define SCALE __LINE__
#else
#error old
#endif
#line 40 "other.cl"
kernel __attribute__((reqd_work_group_size(8 * WIDTH, 1, 1))) void k(global VECTOR(T, WIDTH) *y, local pair *p, int n)
{
    _Pragma("unroll") for (int j = 0; j < SCALE; j++) y[index()].yx += (float2)(p->a, n);
    SAY(%d, n);
}
