// Two kernels that span 3 us to 10 ms on an H200: one bound by memory, and one by arithmetic.

extern "C" __global__ void start(float *y, float *x)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = i % 1000;
    y[i] = i % 7;
}

extern "C" __global__ void saxpy(float *y, const float *x, float a)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += a * x[i];
}

extern "C" __global__ void mix(unsigned *sums, unsigned steps)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned sum = 0;
    for (unsigned t = 0; t < steps; t++)
        sum += (t * i) ^ i;
    sums[i] = sum;
}
