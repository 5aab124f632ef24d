// Two simulation steps: one bound by memory, one by arithmetic.

// One step of heat diffusion with insulated edges. The range is the grid, with four cells an item along x.
// The neighbouring rows come from the cache, so memory sees each cell about once.
kernel void stencil_diffuse(global float4 *restrict out, global const float4 *restrict in)
{
    const uint x = get_global_id(0), width = get_global_size(0);
    const uint y = get_global_id(1), height = get_global_size(1);
    const uint at = y * width + x;
    const float4 centre = in[at];
    const float4 north = in[y > 0 ? at - width : at];
    const float4 south = in[y + 1 < height ? at + width : at];
    const float4 west = (float4)(x > 0 ? in[at - 1].w : centre.x, centre.xyz);
    const float4 east = (float4)(centre.yzw, x + 1 < width ? in[at + 1].x : centre.w);
    out[at] = 0.5f * centre + 0.125f * ((north + south) + (west + east));
}

#ifndef NBODY_GROUP
#define NBODY_GROUP 128 // Items in a group, and bodies in a tile.
#endif

// The gravitational pull on each of n bodies from all the others. `position` and `pull` hold every x, then every y,
// then every z. `softening` is added to each squared distance, and must be above zero.
//
// An item has four bodies, one in each lane, so one load from local memory serves four interactions. The range is
// n / 4, in whole groups.
kernel __attribute__((reqd_work_group_size(NBODY_GROUP, 1, 1)))
void nbody_pull(global float *restrict pull, global const float *restrict position, global const float *restrict mass,
                uint n, float softening)
{
    local float4 tile[NBODY_GROUP];
    const uint i = get_global_id(0), item = get_local_id(0);
    const float4 x = vload4(i, position), y = vload4(i, position + n), z = vload4(i, position + 2 * n);
    float4 pull_x = 0.0f, pull_y = 0.0f, pull_z = 0.0f;

    for (uint first = 0; first < n; first += NBODY_GROUP) {
        const uint j = first + item;
        tile[item] = (float4)(position[j], position[n + j], position[2 * n + j], mass[j]);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
        for (uint k = 0; k < NBODY_GROUP; k++) {
            const float4 other = tile[k];
            const float4 dx = other.x - x, dy = other.y - y, dz = other.z - z;
            const float4 inverse = rsqrt(softening + dx * dx + dy * dy + dz * dz);
            const float4 strength = (other.w * inverse) * (inverse * inverse);
            pull_x += strength * dx;
            pull_y += strength * dy;
            pull_z += strength * dz;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    vstore4(pull_x, i, pull);
    vstore4(pull_y, i, pull + n);
    vstore4(pull_z, i, pull + 2 * n);
}
