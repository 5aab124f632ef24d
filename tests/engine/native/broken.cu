/* The mistake is on line 4, where the compiler's log must put it. */
__global__ void broken(int *a)
{
    a[threadIdx.x] = undeclared;
}
