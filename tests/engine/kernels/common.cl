/* What most cases run. They share one file, since each build takes time. */

kernel void iota(global int *out)
{
    out[get_global_id(0)] = get_global_id(0);
}

kernel void add(global int *a, int amount)
{
    a[get_global_id(0)] += amount;
}

/* For ranges that are rounded up. Atomic, so that an item that runs twice shows. */
kernel void add_below(global int *a, int amount, int n)
{
    if (get_global_id(0) < n)
        atomic_add(a + get_global_id(0), amount);
}

kernel void scale(global int *out, global const int *in, int factor)
{
    const size_t g = get_global_id(0);
    out[g] = in[g] * factor;
}

kernel void halve(global float *a)
{
    a[get_global_id(0)] *= 0.5f;
}

kernel void put(global int *a, int index, int value)
{
    a[index + get_global_id(0)] = value;
}

/* Asked through a helper, which batches must reach too. */
long answer(int question)
{
    switch (question) {
    case 0:
        return get_global_id(0);
    case 1:
        return get_group_id(0);
    case 2:
        return get_local_id(0);
    case 3:
        return get_global_size(0);
    case 4:
        return get_num_groups(0);
    case 5:
        return get_local_size(0);
    case 6:
        return get_global_offset(0);
    default:
        return get_work_dim() + 10 * get_global_size(1) + 100 * get_num_groups(2) + 1000 * get_global_id(1);
    }
}

kernel void ask(global long *out, int n)
{
    for (int question = 0; question < 8 && get_global_id(0) < n; question++)
        out[8 * get_global_id(0) + question] = answer(question);
}

/* Counts its visits to each point of a range of up to three dimensions. */
kernel void visit(global int *visits)
{
    const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    atomic_add(visits + (z * get_global_size(1) + y) * get_global_size(0) + x, 1 + x + 100 * y + 10000 * z);
}

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void eights(global int *out)
{
    out[get_global_id(0)] = 1000 * get_group_id(0) + 10 * get_local_id(0) + get_local_size(0);
}

/* Reverses each group twice over, through two blocks that must not overlap. */
kernel void mirror(global int *out, local char *bytes, global const int *in, local int *words)
{
    const size_t mine = get_local_id(0), other = get_local_size(0) - 1 - mine;
    bytes[mine] = mine;
    words[mine] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 100 * words[other] + bytes[other];
}

/* An item has 1, 2, 3 and 1 elements of these. */
kernel void mixed(global uchar *low, global const short *pairs, global long *triples, global float *real)
{
    const size_t g = get_global_id(0);
    const int sum = pairs[2 * g] + pairs[2 * g + 1];
    low[g] = sum;
    for (int k = 0; k < 3; k++)
        triples[3 * g + k] = ((long)sum << 32) + k;
    real[g] += g;
}

kernel void window_sum(global int *out, global const int *in, int radius, int n)
{
    const int g = get_global_id(0);
    int sum = 0;
    for (int j = max(g - radius, 0); j <= min(g + radius, n - 1); j++)
        sum += in[j];
    out[g] = sum;
}

kernel void look_up(global int *out, global const int *table, int size)
{
    out[get_global_id(0)] = table[get_global_id(0) * 7 % size];
}

kernel void histogram(global int *bins, global const int *in)
{
    atomic_inc(bins + in[get_global_id(0)]);
}

kernel void keep_odd(global int *out, global int *count, global const int *in)
{
    const int value = in[get_global_id(0)];
    if (value & 1)
        out[atomic_inc(count)] = value;
}

/* Writes the length and the element size from the header into the payload. */
kernel void read_header(global ulong *header)
{
    global int *payload = (global int *)(header + 3);
    payload[get_global_id(0)] += 1000 * header[0] + 100 * ((global uint *)header)[2];
}

kernel void scalars(global long *whole, global float *real, char a, uchar b, short c, ushort d, int e, uint f, long g,
                    ulong h, float x)
{
    const long values[8] = {a, b, c, d, e, f, g, h};
    whole[get_global_id(0)] = values[get_global_id(0)];
    real[get_global_id(0)] = x * get_global_id(0);
}
