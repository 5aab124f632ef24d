/* Adds one more than the kernel of this name in kernels.cu, so that a result shows which of them ran. */
kernel void plain(global int *out, global const int *in, int factor)
{
    out[get_global_id(0)] = in[get_global_id(0)] * factor + 1;
}
