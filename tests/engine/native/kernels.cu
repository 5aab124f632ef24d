#include "nested/twice.cuh"

#include <cuda_fp16.h>

#ifndef T
#define T int
#endif
#ifndef AMOUNT
#define AMOUNT 0
#endif

static __device__ size_t item()
{
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

extern "C" __global__ void plain(int *out, const int *in, int factor)
{
    out[item()] = in[item()] * factor;
}

__global__ void mangled(int *__restrict__ out, const int *__restrict__ in, int factor)
{
    out[item()] = twice(in[item()]) * factor;
}

namespace inner {
__global__ void nested(int *out, const int *in, int factor)
{
    out[item()] = in[item()] - factor;
}
} // namespace inner

template <typename Element, int step> __global__ void stepped(Element *a, Element amount)
{
    a[item()] += amount * step;
}

__global__ void defined(T *a)
{
    a[item()] += AMOUNT;
}

__global__ void halves(__half *a, __half amount)
{
    a[item()] = __hadd(a[item()], amount);
}

extern "C" __global__ void scalars(long long *out, signed char a, unsigned short b, long long c, float d, double e)
{
    const long long values[] = {a, b, c, (long long)(d * 4), (long long)(e * 8)};
    out[item()] = values[item()];
}

/* Reverses each group, through the far end of `words` words of dynamic shared memory and a static block. */
extern "C" __global__ void mirror(int *a, int words)
{
    extern __shared__ int dynamic[];
    __shared__ int fixed[64];
    dynamic[words - 1 - threadIdx.x] = a[item()];
    fixed[threadIdx.x] = threadIdx.x;
    __syncthreads();
    a[item()] = 100 * dynamic[words - blockDim.x + threadIdx.x] + fixed[blockDim.x - 1 - threadIdx.x];
}

extern "C" __global__ void visit(int *visits)
{
    const int x = item(), y = blockIdx.y * blockDim.y + threadIdx.y;
    atomicAdd(visits + y * gridDim.x * blockDim.x + x, 1 + x + 100 * y);
}

extern "C" __global__ void __launch_bounds__(32) narrow(int *a)
{
    a[item()] += blockDim.x <= 32;
}
