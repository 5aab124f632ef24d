/* The discrete Fourier transform as its n^2 sum, X[k] = sum of x[t] w^(tk) with w = exp(-2 pi i / n), at any n.
 *
 * dft_textbook is the definition. dft_roots, dft_tiles and dft_sum, in that order, are the same sum made fast. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double widest;
#else
typedef float widest;
#endif

#ifndef REAL
#define REAL float
#endif
/* Inputs that one run of Horner's rule covers, and how many it takes at a step. Its rounding error grows with the
 * number of steps. A GPU is short of register reads, and wants several inputs a step: see add_terms. */
#ifndef TILE
#define TILE 128
#endif
#ifndef STRIDE
#define STRIDE 4
#endif
/* An item works on this many bins, as one vector, and this many tiles at once. A CPU wants its registers' width, and
 * enough tiles to hide the latency of a multiply-add. */
#ifndef BINS
#define BINS 4
#endif
#ifndef CHAINS
#define CHAINS 1
#endif

#define PASTE(a, b) a##b
#define VECTOR(type, width) PASTE(type, width)
typedef REAL real;
typedef VECTOR(REAL, 2) real2;
typedef VECTOR(REAL, BINS) reals;

/* An item for each bin. */
kernel void dft_textbook(global real *out_re, global real *out_im, global const real *re, global const real *im, int n)
{
    const real two_pi = 2 * acos((real)-1);
    const int k = get_global_id(0);
    real sum_re = 0, sum_im = 0;
    for (int t = 0; t < n; t++) {
        const real angle = two_pi * t * k / n;
        const real c = cos(angle), s = sin(angle);
        sum_re += re[t] * c + im[t] * s;
        sum_im += im[t] * c - re[t] * s;
    }
    out_re[k] = sum_re;
    out_im[k] = sum_im;
}

/* roots[j] = w^j, an item for each. Horner's rule multiplies their error by its steps, so they are taken at the
 * device's best precision. */
kernel void dft_roots(global real2 *roots, int n)
{
    const int j = get_global_id(0);
    const widest half_turns = (widest)(2 * (j > n / 2 ? j - n : j)) / n;
    roots[j] = (real2)((real)cospi(half_turns), (real)-sinpi(half_turns));
}

/* A complex number for each of an item's bins. */
typedef struct {
    union {
        reals all;
        real at[BINS];
    } re, im;
} spectrum;

spectrum look_up(global const real2 *roots, const uint *exponents)
{
    spectrum found;
#pragma unroll
    for (int bin = 0; bin < BINS; bin++) {
        const real2 root = roots[exponents[bin]];
        found.re.at[bin] = root.x;
        found.im.at[bin] = root.y;
    }
    return found;
}

/* p z + x, for a whole vector of bins. */
spectrum horner_step(spectrum p, spectrum z, real2 x)
{
    const reals u = fma(p.re.all, z.re.all, (reals)(x.x)), v = fma(p.re.all, z.im.all, (reals)(x.y));
    spectrum next;
    next.re.all = fma(-p.im.all, z.im.all, u);
    next.im.all = fma(p.im.all, z.re.all, v);
    return next;
}

/* p + x z. Unlike a step of Horner's rule, these multiply-adds come in runs with an operand in common, which a GPU
 * reads from its registers only once. This order was the best of those tried with NVIDIA's compilers. */
spectrum add_terms(spectrum p, spectrum z, real2 x)
{
#pragma unroll
    for (int bin = 0; bin < BINS; bin++) {
        p.re.at[bin] = fma(x.x, z.re.at[bin], p.re.at[bin]);
        p.im.at[bin] = fma(x.x, z.im.at[bin], p.im.at[bin]);
    }
#pragma unroll
    for (int bin = 0; bin < BINS; bin++) {
        p.re.at[bin] = fma(-x.y, z.im.at[bin], p.re.at[bin]);
        p.im.at[bin] = fma(x.y, z.re.at[bin], p.im.at[bin]);
    }
    return p;
}

/* For a and b below n: if the sum is too, taking n away wraps to something larger. */
uint add_modulo(uint a, uint b, uint n)
{
    return min(a + b, a + b - n);
}

/* Dimension 0 has an item for each BINS bins, in whole groups. Dimension 1 shares the inputs out, so that a small n
 * still fills the device; each share leaves its own row of partial sums.
 *
 * A tile's sum is a polynomial in z = w^k, which costs four multiply-adds a term and no sine. It is then turned by
 * w^(k t) for the tile's first t, with k t reduced modulo n in integers, so that no error builds up along the input. */
kernel void dft_tiles(global reals *part_re, global reals *part_im, global const real *re, global const real *im,
                      global const real2 *roots, int n)
{
    local real2 tiles[CHAINS * TILE];

    const uint stretch = CHAINS * TILE;
    const uint stretches = (n + stretch - 1) / stretch;
    const uint share = get_global_id(1), shares = get_global_size(1);
    const uint start = stretches * share / shares * stretch;
    const uint end = stretches * (share + 1) / shares * stretch;

    uint k[BINS], phase[BINS], phase_step[BINS];
#pragma unroll
    for (int bin = 0; bin < BINS; bin++) {
        k[bin] = min(BINS * (int)get_global_id(0) + bin, n - 1);
        phase[bin] = (ulong)k[bin] * start % n;
        phase_step[bin] = (ulong)k[bin] * TILE % n;
    }
    spectrum powers[STRIDE]; /* z to z^STRIDE. */
    uint exponent[BINS] = {0};
#pragma unroll
    for (int j = 0; j < STRIDE; j++) {
#pragma unroll
        for (int bin = 0; bin < BINS; bin++)
            exponent[bin] = add_modulo(exponent[bin], k[bin], n);
        powers[j] = look_up(roots, exponent);
    }
    reals sum_re = (reals)(0), sum_im = (reals)(0);

    for (uint first = start; first < end; first += stretch) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint j = get_local_id(0); j < stretch; j += get_local_size(0))
            tiles[j] = first + j < (uint)n ? (real2)(re[first + j], im[first + j]) : (real2)(0);
        barrier(CLK_LOCAL_MEM_FENCE);

        spectrum p[CHAINS];
#pragma unroll
        for (int c = 0; c < CHAINS; c++)
            p[c].re.all = p[c].im.all = (reals)(0);
#pragma unroll 16
        for (int t = TILE - STRIDE; t >= 0; t -= STRIDE) {
#pragma unroll
            for (int c = 0; c < CHAINS; c++) {
                p[c] = horner_step(p[c], powers[STRIDE - 1], tiles[c * TILE + t]);
#pragma unroll
                for (int j = 1; j < STRIDE; j++)
                    p[c] = add_terms(p[c], powers[j - 1], tiles[c * TILE + t + j]);
            }
        }
#pragma unroll
        for (int c = 0; c < CHAINS; c++) {
            const spectrum turn = look_up(roots, phase);
            sum_re = (sum_re + p[c].re.all * turn.re.all) - p[c].im.all * turn.im.all;
            sum_im = (sum_im + p[c].re.all * turn.im.all) + p[c].im.all * turn.re.all;
#pragma unroll
            for (int bin = 0; bin < BINS; bin++)
                phase[bin] = add_modulo(phase[bin], phase_step[bin], n);
        }
    }
    const size_t place = share * get_global_size(0) + get_global_id(0);
    part_re[place] = sum_re;
    part_im[place] = sum_im;
}

/* Adds up the rows of partial sums, an item for each bin. */
kernel void dft_sum(global real *out_re, global real *out_im, global const real *part_re, global const real *part_im,
                    int row_length, int rows)
{
    const size_t k = get_global_id(0);
    real sum_re = 0, sum_im = 0;
    for (int row = 0; row < rows; row++) {
        sum_re += part_re[(size_t)row * row_length + k];
        sum_im += part_im[(size_t)row * row_length + k];
    }
    out_re[k] = sum_re;
    out_im[k] = sum_im;
}
