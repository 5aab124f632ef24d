// Four of the built-in kernels as a CUDA programmer would write them: the same algorithms, names and arguments, with
// CUDA's own types and functions. native.json times each against its portable twin.

extern "C" __global__ void stream_triad(float4 *__restrict__ out, const float4 *__restrict__ x,
                                        const float4 *__restrict__ y, float factor)
{
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    const float4 a = x[i], b = y[i];
    out[i] = make_float4(a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z, a.w + factor * b.w);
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

constexpr unsigned BLOCK = 128, BODIES = 4;

extern "C" __global__ void __launch_bounds__(BLOCK)
    nbody_pull(float *__restrict__ pull, const float *__restrict__ position, const float *__restrict__ mass, unsigned n,
               float softening)
{
    __shared__ float4 tile[BLOCK];
    const unsigned mine = BODIES * (blockIdx.x * BLOCK + threadIdx.x);
    float3 at[BODIES], sum[BODIES] = {};
#pragma unroll
    for (unsigned b = 0; b < BODIES; b++)
        at[b] = make_float3(position[mine + b], position[n + mine + b], position[2 * n + mine + b]);

    for (unsigned first = 0; first < n; first += BLOCK) {
        const unsigned j = first + threadIdx.x;
        tile[threadIdx.x] = make_float4(position[j], position[n + j], position[2 * n + j], mass[j]);
        __syncthreads();
#pragma unroll 8
        for (unsigned k = 0; k < BLOCK; k++) {
            const float4 other = tile[k];
#pragma unroll
            for (unsigned b = 0; b < BODIES; b++) {
                const float dx = other.x - at[b].x, dy = other.y - at[b].y, dz = other.z - at[b].z;
                const float inverse = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
                const float strength = (other.w * inverse) * (inverse * inverse);
                sum[b].x += strength * dx;
                sum[b].y += strength * dy;
                sum[b].z += strength * dz;
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (unsigned b = 0; b < BODIES; b++) {
        pull[mine + b] = sum[b].x;
        pull[n + mine + b] = sum[b].y;
        pull[2 * n + mine + b] = sum[b].z;
    }
}

__device__ float normal_cdf(float x)
{
    return 0.5f + 0.5f * erff(0.70710678f * x);
}

__device__ void price(float &call, float &put, float spot, float strike, float years, float rate, float volatility)
{
    const float discounted = strike * expf(-rate * years), spread = volatility * sqrtf(years);
    const float d1 = logf(spot / discounted) / spread + 0.5f * spread;
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    put = call - spot + discounted;
}

extern "C" __global__ void black_scholes(float4 *__restrict__ call, float4 *__restrict__ put,
                                         const float4 *__restrict__ spot, const float4 *__restrict__ strike,
                                         const float4 *__restrict__ years, float rate, float volatility)
{
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    const float4 s = spot[i], k = strike[i], t = years[i];
    float4 c, p;
    price(c.x, p.x, s.x, k.x, t.x, rate, volatility);
    price(c.y, p.y, s.y, k.y, t.y, rate, volatility);
    price(c.z, p.z, s.z, k.z, t.z, rate, volatility);
    price(c.w, p.w, s.w, k.w, t.w, rate, volatility);
    call[i] = c;
    put[i] = p;
}
