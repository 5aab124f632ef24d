/* The mistake is on line 5, where the compiler's log must put it. */
kernel void broken(global int *a)
{
    const size_t g = get_global_id(0);
    a[g] = undeclared;
}
