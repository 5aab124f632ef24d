// Independent items with much arithmetic each: one leans on the maths library, the other on a loop that diverges.

float4 normal_cdf(float4 x)
{
    return 0.5f + 0.5f * erf(M_SQRT1_2_F * x);
}

// The Black-Scholes prices of European options, four an item.
kernel void black_scholes(global float4 *restrict call, global float4 *restrict put, global const float4 *restrict spot,
                          global const float4 *restrict strike, global const float4 *restrict years, float rate,
                          float volatility)
{
    const size_t i = get_global_id(0);
    const float4 now = spot[i], discounted = strike[i] * exp(-rate * years[i]);
    const float4 spread = volatility * sqrt(years[i]);
    const float4 d1 = log(now / discounted) / spread + 0.5f * spread;
    const float4 price = now * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    call[i] = price;
    put[i] = price - now + discounted;
}

#define MANDELBROT_BURST 8 // Turns between two tests for whether every lane has escaped.

// For each pixel, how many turns of z = z * z + c leave |z| at most 2, up to `limit`. The range is the image, with four
// pixels an item along x. Pixel (x, y) has c = (left + x * pitch, top + y * pitch).
//
// Near the set's edge a difference in the last bit changes the count, and compilers differ in which products they fuse
// with a sum. So every fusion is written out: fma is correctly rounded, and all devices give the same image.
kernel void mandelbrot_escape(global int4 *counts, float left, float top, float pitch, int limit)
{
    const uint x = get_global_id(0), y = get_global_id(1);
    const float4 c_re = fma((float)(4 * x) + (float4)(0.0f, 1.0f, 2.0f, 3.0f), (float4)(pitch), (float4)(left));
    const float4 c_im = fma((float)y, pitch, top);
    float4 re = 0.0f, im = 0.0f;
    int4 count = 0, inside = -1;

    // A lane that has escaped runs on to infinity and NaN, and neither counts as inside.
    for (int turn = 0; turn < limit && any(inside); turn += MANDELBROT_BURST) {
#pragma unroll
        for (int k = 0; k < MANDELBROT_BURST; k++) {
            const float4 next_re = fma(re, re, fma(-im, im, c_re));
            im = fma(2.0f * re, im, c_im);
            re = next_re;
            inside = fma(re, re, im * im) <= 4.0f;
            count -= inside;
        }
    }
    counts[y * get_global_size(0) + x] = min(count, (int4)(limit));
}
