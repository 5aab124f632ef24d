// c = a * b for row-major n x n matrices, where n is a multiple of 128. The range is n / 8 by n / 8.
//
// A group makes a 128 x 128 tile of c, and each item keeps 8 x 8 of it in registers: 64 multiply-adds for every four
// loads from local memory. An item's rows and columns are two runs of four, half a tile apart, so that neighbours read
// neighbouring vectors. The group works along a and b in slices, fetching the next while it multiplies this one.
//
// For sm_90 this takes 127 registers, and two groups fit a multiprocessor only up to 128: look again after any edit.

#define SGEMM_TILE 128
#define SGEMM_SIDE 16 // Items along each side of a group.
#define SGEMM_SLICE 8 // One vector of a and one of b for each item.

struct sgemm_slice {
    float4 a[SGEMM_SLICE][SGEMM_TILE / 4 + 1]; // Transposed. The padding spreads its stores over all banks.
    float4 b[SGEMM_SLICE][SGEMM_TILE / 4];
};

void store_slice(local struct sgemm_slice *slice, uint item, float4 from_a, float4 from_b)
{
    const uint row = item / 2, k = item % 2 * 4;
    ((local float *)slice->a[k + 0])[row] = from_a.x;
    ((local float *)slice->a[k + 1])[row] = from_a.y;
    ((local float *)slice->a[k + 2])[row] = from_a.z;
    ((local float *)slice->a[k + 3])[row] = from_a.w;
    slice->b[item / 32][item % 32] = from_b;
}

void multiply_slice(float8 sums[8], local const struct sgemm_slice *slice, uint x, uint y)
{
#pragma unroll
    for (uint k = 0; k < SGEMM_SLICE; k++) {
        const float4 upper = slice->a[k][y], lower = slice->a[k][y + SGEMM_SIDE];
        const float8 b = (float8)(slice->b[k][x], slice->b[k][x + SGEMM_SIDE]);
        sums[0] += upper.x * b;
        sums[1] += upper.y * b;
        sums[2] += upper.z * b;
        sums[3] += upper.w * b;
        sums[4] += lower.x * b;
        sums[5] += lower.y * b;
        sums[6] += lower.z * b;
        sums[7] += lower.w * b;
    }
}

kernel __attribute__((reqd_work_group_size(SGEMM_SIDE, SGEMM_SIDE, 1)))
void sgemm_tiled(global float4 *restrict c, global const float4 *restrict a, global const float4 *restrict b, uint n)
{
    local struct sgemm_slice slices[2];
    const uint x = get_local_id(0), y = get_local_id(1), item = y * SGEMM_SIDE + x;
    const uint pitch = n / 4, top = get_group_id(1) * SGEMM_TILE, left = get_group_id(0) * (SGEMM_TILE / 4);
    a += (top + item / 2) * pitch + item % 2;
    b += item / 32 * pitch + left + item % 32;

    float8 sums[8];
#pragma unroll
    for (uint row = 0; row < 8; row++)
        sums[row] = 0.0f;

    // With two slices one barrier is enough: nobody can overwrite a slice until everybody has stored the other.
    float4 from_a = *a, from_b = *b;
    for (uint k = 0; k < n; k += SGEMM_SLICE) {
        local struct sgemm_slice *slice = &slices[k / SGEMM_SLICE % 2];
        store_slice(slice, item, from_a, from_b);
        barrier(CLK_LOCAL_MEM_FENCE);
        // Without the branch, NVIDIA's compiler moves these loads down to their use, and nothing hides their latency.
        if (k + SGEMM_SLICE < n) {
            a += SGEMM_SLICE / 4;
            b += SGEMM_SLICE * pitch;
            from_a = *a;
            from_b = *b;
        }
        multiply_slice(sums, slice, x, y);
    }

#pragma unroll
    for (uint row = 0; row < 8; row++) {
        const uint at = (top + row / 4 * (SGEMM_TILE / 2) + 4 * y + row % 4) * pitch + left + x;
        c[at] = sums[row].lo;
        c[at + SGEMM_SIDE] = sums[row].hi;
    }
}
