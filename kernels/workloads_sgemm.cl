// c = a * b for row-major n x n matrices, where n is a multiple of 128. The range is n / 8 by n / 8.
//
// A group makes a 128 x 128 tile of c, and each item keeps 8 x 8 of it in registers: 64 multiply-adds for every four
// loads from local memory. An item's rows and columns are two runs of four, half a tile apart, so that neighbours read
// neighbouring vectors. The group works along a and b in slices, fetching the next while it multiplies this one.
//
// For sm_90 this takes just under 128 registers, the most at which two groups fit a multiprocessor. Check after edits.

#define SGEMM_TILE 128
#define SGEMM_SIDE 16 // Items along each side of a group.
#define SGEMM_SLICE 8 // One vector of a and one of b for each item.

typedef float4 sgemm_a_row[SGEMM_TILE / 4 + 1]; // A slice of a is transposed. Padding spreads stores over the banks.
typedef float4 sgemm_b_row[SGEMM_TILE / 4];

kernel __attribute__((reqd_work_group_size(SGEMM_SIDE, SGEMM_SIDE, 1)))
void sgemm_tiled(global float4 *restrict c, global const float4 *restrict a, global const float4 *restrict b, uint n)
{
    local sgemm_a_row a_slices[2][SGEMM_SLICE];
    local sgemm_b_row b_slices[2][SGEMM_SLICE];
    const uint x = get_local_id(0), y = get_local_id(1), item = y * SGEMM_SIDE + x;
    const uint pitch = n / 4, top = get_group_id(1) * SGEMM_TILE, left = get_group_id(0) * (SGEMM_TILE / 4);
    a += (top + item / 2) * pitch + item % 2;
    b += item / 32 * pitch + left + item % 32;

    float4 sums[8][2];
#pragma unroll
    for (uint row = 0; row < 8; row++)
        sums[row][0] = sums[row][1] = 0.0f;

    // With two slices one barrier is enough: nobody can overwrite a slice until everybody has stored the other.
    float4 from_a = *a, from_b = *b;
    for (uint k = 0; k < n; k += SGEMM_SLICE) {
        const uint turn = k / SGEMM_SLICE % 2;
        ((local float *)a_slices[turn][item % 2 * 4 + 0])[item / 2] = from_a.x;
        ((local float *)a_slices[turn][item % 2 * 4 + 1])[item / 2] = from_a.y;
        ((local float *)a_slices[turn][item % 2 * 4 + 2])[item / 2] = from_a.z;
        ((local float *)a_slices[turn][item % 2 * 4 + 3])[item / 2] = from_a.w;
        b_slices[turn][item / 32][item % 32] = from_b;
        barrier(CLK_LOCAL_MEM_FENCE);
        // Without the branch, NVIDIA's compiler moves these loads down to their use, and nothing hides their latency.
        if (k + SGEMM_SLICE < n) {
            a += SGEMM_SLICE / 4;
            b += SGEMM_SLICE * pitch;
            from_a = *a;
            from_b = *b;
        }
#pragma unroll
        for (uint j = 0; j < SGEMM_SLICE; j++) {
            const float4 upper = a_slices[turn][j][y], lower = a_slices[turn][j][y + SGEMM_SIDE];
            const float4 near = b_slices[turn][j][x], far = b_slices[turn][j][x + SGEMM_SIDE];
            const float rows[8] = {upper.x, upper.y, upper.z, upper.w, lower.x, lower.y, lower.z, lower.w};
#pragma unroll
            for (uint row = 0; row < 8; row++) {
                sums[row][0] += rows[row] * near;
                sums[row][1] += rows[row] * far;
            }
        }
    }

#pragma unroll
    for (uint row = 0; row < 8; row++) {
        const uint at = (top + row / 4 * (SGEMM_TILE / 2) + 4 * y + row % 4) * pitch + left + x;
        c[at] = sums[row][0];
        c[at + SGEMM_SIDE] = sums[row][1];
    }
}
