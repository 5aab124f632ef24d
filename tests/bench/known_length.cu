// A kernel whose length is known without trusting events: one thread spins on the global timer of the GPU, and reports
// how long it ran by that timer.

static __device__ unsigned long long now_ns()
{
    unsigned long long time_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
    return time_ns;
}

extern "C" __global__ void wait_for(unsigned long long *lasted_ns, unsigned long long length_ns)
{
    const unsigned long long start_ns = now_ns();
    unsigned long long elapsed_ns;
    do
        elapsed_ns = now_ns() - start_ns;
    while (elapsed_ns < length_ns);
    *lasted_ns = elapsed_ns;
}
