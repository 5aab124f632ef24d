// The four STREAM loops, with one work-item for every four floats.
//
// A 16-byte access keeps enough bytes in flight to saturate a GPU's memory, and gives a CPU compiler its vectors.

kernel void stream_copy(global float4 *restrict out, global const float4 *restrict x)
{
    const size_t i = get_global_id(0);
    out[i] = x[i];
}

kernel void stream_scale(global float4 *restrict out, global const float4 *restrict x, float factor)
{
    const size_t i = get_global_id(0);
    out[i] = factor * x[i];
}

kernel void stream_add(global float4 *restrict out, global const float4 *restrict x, global const float4 *restrict y)
{
    const size_t i = get_global_id(0);
    out[i] = x[i] + y[i];
}

kernel void stream_triad(global float4 *restrict out, global const float4 *restrict x, global const float4 *restrict y,
                         float factor)
{
    const size_t i = get_global_id(0);
    out[i] = x[i] + factor * y[i];
}
