// Four of the built-in kernels in CUDA C++, with CUDA's own types and functions. native.json times each against its
// portable twin. Keep each pair's operations in one order: on an H200, the same arithmetic in another order has taken
// up to 20% longer, which would drown what translation costs.

#define FLOAT4_OPERATOR(op)                                                                                            \
    __device__ float4 operator op(float4 a, float4 b) { return {a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w}; }     \
    __device__ float4 operator op(float a, float4 b) { return float4{a, a, a, a} op b; }
FLOAT4_OPERATOR(+)
FLOAT4_OPERATOR(-)
FLOAT4_OPERATOR(*)
FLOAT4_OPERATOR(/)

#define FLOAT4_FUNCTION(name) \
    __device__ float4 name(float4 a) { return {name##f(a.x), name##f(a.y), name##f(a.z), name##f(a.w)}; }
FLOAT4_FUNCTION(erf)
FLOAT4_FUNCTION(exp)
FLOAT4_FUNCTION(log)
FLOAT4_FUNCTION(rsqrt)
FLOAT4_FUNCTION(sqrt)

__device__ size_t global_index()
{
    return size_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

extern "C" __global__ void stream_triad(float4 *__restrict__ out, const float4 *__restrict__ x,
                                        const float4 *__restrict__ y, float factor)
{
    const size_t i = global_index();
    out[i] = x[i] + factor * y[i];
}

constexpr unsigned TILE = 128, SIDE = 16, SLICE = 8;

extern "C" __global__ void __launch_bounds__(SIDE * SIDE)
    sgemm_tiled(float4 *__restrict__ c, const float4 *__restrict__ a, const float4 *__restrict__ b, unsigned n)
{
    __shared__ __align__(16) float a_slices[2][SLICE][TILE + 4];
    __shared__ float4 b_slices[2][SLICE][TILE / 4];
    const unsigned x = threadIdx.x, y = threadIdx.y, thread = y * SIDE + x;
    const unsigned pitch = n / 4, top = blockIdx.y * TILE, left = blockIdx.x * (TILE / 4);
    a += (top + thread / 2) * pitch + thread % 2;
    b += thread / 32 * pitch + left + thread % 32;

    float sums[8][8] = {};
    float4 from_a = *a, from_b = *b;
    for (unsigned first = 0; first < n; first += SLICE) {
        auto &a_slice = a_slices[first / SLICE % 2];
        auto &b_slice = b_slices[first / SLICE % 2];
        a_slice[thread % 2 * 4 + 0][thread / 2] = from_a.x;
        a_slice[thread % 2 * 4 + 1][thread / 2] = from_a.y;
        a_slice[thread % 2 * 4 + 2][thread / 2] = from_a.z;
        a_slice[thread % 2 * 4 + 3][thread / 2] = from_a.w;
        b_slice[thread / 32][thread % 32] = from_b;
        __syncthreads();
        if (first + SLICE < n) {
            a += SLICE / 4;
            b += SLICE * pitch;
            from_a = *a;
            from_b = *b;
        }
#pragma unroll
        for (unsigned k = 0; k < SLICE; k++) {
            const float4 *a_row = reinterpret_cast<const float4 *>(a_slice[k]);
            const float4 a0 = a_row[y], a1 = a_row[y + SIDE], b0 = b_slice[k][x], b1 = b_slice[k][x + SIDE];
            const float as[8] = {a0.x, a0.y, a0.z, a0.w, a1.x, a1.y, a1.z, a1.w};
            const float bs[8] = {b0.x, b0.y, b0.z, b0.w, b1.x, b1.y, b1.z, b1.w};
#pragma unroll
            for (int row = 0; row < 8; row++)
#pragma unroll
                for (int column = 0; column < 8; column++)
                    sums[row][column] += as[row] * bs[column];
        }
    }

#pragma unroll
    for (unsigned row = 0; row < 8; row++) {
        const unsigned at = (top + row / 4 * (TILE / 2) + 4 * y + row % 4) * pitch + left + x;
        c[at] = make_float4(sums[row][0], sums[row][1], sums[row][2], sums[row][3]);
        c[at + SIDE] = make_float4(sums[row][4], sums[row][5], sums[row][6], sums[row][7]);
    }
}

constexpr int BLOCK = 128;

__device__ float4 load4(size_t i, const float *from)
{
    from += 4 * i;
    return {from[0], from[1], from[2], from[3]};
}

__device__ void store4(float4 values, size_t i, float *to)
{
    to += 4 * i;
    to[0] = values.x;
    to[1] = values.y;
    to[2] = values.z;
    to[3] = values.w;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    nbody_pull(float *__restrict__ pull, const float *__restrict__ position, const float *__restrict__ mass, unsigned n,
               float softening)
{
    __shared__ float4 tile[BLOCK];
    const unsigned i = global_index();
    const float4 x = load4(i, position), y = load4(i, position + n), z = load4(i, position + 2 * n);
    float4 pull_x = {}, pull_y = {}, pull_z = {};

    for (unsigned first = 0; first < n; first += BLOCK) {
        const unsigned j = first + threadIdx.x;
        tile[threadIdx.x] = {position[j], position[n + j], position[2 * n + j], mass[j]};
        __syncthreads();
#pragma unroll 8
        for (unsigned k = 0; k < BLOCK; k++) {
            const float4 other = tile[k];
            const float4 dx = other.x - x, dy = other.y - y, dz = other.z - z;
            const float4 inverse = rsqrt(softening + dx * dx + dy * dy + dz * dz);
            const float4 strength = (other.w * inverse) * (inverse * inverse);
            pull_x = pull_x + strength * dx;
            pull_y = pull_y + strength * dy;
            pull_z = pull_z + strength * dz;
        }
        __syncthreads();
    }
    store4(pull_x, i, pull);
    store4(pull_y, i, pull + n);
    store4(pull_z, i, pull + 2 * n);
}

__device__ float4 normal_cdf(float4 x)
{
    return 0.5f + 0.5f * erf(0.70710678f * x);
}

extern "C" __global__ void black_scholes(float4 *__restrict__ call, float4 *__restrict__ put,
                                         const float4 *__restrict__ spot, const float4 *__restrict__ strike,
                                         const float4 *__restrict__ years, float rate, float volatility)
{
    const size_t i = global_index();
    const float4 now = spot[i], discounted = strike[i] * exp(-rate * years[i]);
    const float4 spread = volatility * sqrt(years[i]);
    const float4 d1 = log(now / discounted) / spread + 0.5f * spread;
    const float4 price = now * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    call[i] = price;
    put[i] = price - now + discounted;
}
