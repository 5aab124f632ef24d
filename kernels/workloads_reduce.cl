// Many values into few: sum, dot product and histogram. Lengths count 16-byte vectors.

#ifndef REDUCE_GROUP
#define REDUCE_GROUP 256 // Items in a group: a power of two.
#endif
#ifndef REDUCE_LOADS
#define REDUCE_LOADS 8 // Vectors that an item loads from one tile.
#endif

// A group reads a whole tile at a time, with neighbouring items on neighbouring vectors. That coalesces on a GPU, and
// stays in the cache of a CPU, which runs the items one after another.
#define REDUCE_TILE (REDUCE_GROUP * REDUCE_LOADS)

// Adds up the lanes of all the group's items, and stores the total at the group's index.
void store_group_total(global float *totals, local float *scratch, float4 lanes)
{
    const uint item = get_local_id(0);
    scratch[item] = (lanes.x + lanes.y) + (lanes.z + lanes.w);
    for (uint active = REDUCE_GROUP / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < active)
            scratch[item] += scratch[item + active];
    }
    if (item == 0)
        totals[get_group_id(0)] = scratch[0];
}

// Leaves one total for each group. Run it again on those, with a single group, to finish.
kernel __attribute__((reqd_work_group_size(REDUCE_GROUP, 1, 1)))
void reduce_sum(global float *restrict totals, global const float4 *restrict x, uint length)
{
    local float scratch[REDUCE_GROUP];
    float4 sum = 0.0f;
    for (uint tile = get_group_id(0) * REDUCE_TILE; tile < length; tile += get_num_groups(0) * REDUCE_TILE) {
#pragma unroll
        for (uint load = 0; load < REDUCE_LOADS; load++) {
            const uint i = tile + load * REDUCE_GROUP + get_local_id(0);
            sum += i < length ? x[i] : (float4)(0.0f);
        }
    }
    store_group_total(totals, scratch, sum);
}

// Like reduce_sum, over the products x * y.
kernel __attribute__((reqd_work_group_size(REDUCE_GROUP, 1, 1)))
void reduce_dot(global float *restrict totals, global const float4 *restrict x, global const float4 *restrict y,
                uint length)
{
    local float scratch[REDUCE_GROUP];
    float4 sum = 0.0f;
    for (uint tile = get_group_id(0) * REDUCE_TILE; tile < length; tile += get_num_groups(0) * REDUCE_TILE) {
#pragma unroll
        for (uint load = 0; load < REDUCE_LOADS; load++) {
            const uint i = tile + load * REDUCE_GROUP + get_local_id(0);
            sum += i < length ? x[i] * y[i] : (float4)(0.0f);
        }
    }
    store_group_total(totals, scratch, sum);
}

#define HISTOGRAM_BINS 256

kernel void histogram_clear(global uint *bins)
{
    bins[get_global_id(0)] = 0;
}

void count_bytes(local uint *bins, uint word)
{
    atomic_inc(&bins[word & 0xff]);
    atomic_inc(&bins[word >> 8 & 0xff]);
    atomic_inc(&bins[word >> 16 & 0xff]);
    atomic_inc(&bins[word >> 24]);
}

// Adds the number of bytes with each value to `bins`. Each group counts in local memory and merges once, so launch only
// enough groups to fill the device.
kernel void histogram_count(global uint *restrict bins, global const uint4 *restrict bytes, uint length)
{
    local uint group_bins[HISTOGRAM_BINS];
    for (uint bin = get_local_id(0); bin < HISTOGRAM_BINS; bin += get_local_size(0))
        group_bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_global_id(0); i < length; i += get_global_size(0)) {
        const uint4 words = bytes[i];
        count_bytes(group_bins, words.x);
        count_bytes(group_bins, words.y);
        count_bytes(group_bins, words.z);
        count_bytes(group_bins, words.w);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = get_local_id(0); bin < HISTOGRAM_BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], group_bins[bin]);
}
