// Each function fills a row of 64 results: three of every four as a vector, and the fourth as a scalar.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define ROW(row, expression)                                                                                           \
    {                                                                                                                  \
        JOIN(REAL, 3) a = vload3(0, as + at), b = vload3(0, bs + at);                                                  \
        vstore3(expression, 0, out + 64 * row + at);                                                                   \
    }                                                                                                                  \
    {                                                                                                                  \
        REAL a = as[at + 3], b = bs[at + 3];                                                                           \
        out[64 * row + at + 3] = expression;                                                                           \
    }

kernel void precise(global REAL *out, global const REAL *as, global const REAL *bs)
{
    int at = 4 * get_global_id(0);
    ROW(0, acos(a));
    ROW(1, acosh(b));
    ROW(2, acospi(a));
    ROW(3, asin(a));
    ROW(4, asinh(b));
    ROW(5, asinpi(a));
    ROW(6, atan(b));
    ROW(7, atan2(a, -b));
    ROW(8, atanh(a));
    ROW(9, atanpi(b));
    ROW(10, atan2pi(a, -b));
    ROW(11, cbrt(-b));
    ROW(12, ceil(-b));
    ROW(13, copysign(b, -a));
    ROW(14, cos(a));
    ROW(15, cosh(b));
    ROW(16, cospi(a / 4));
    ROW(17, erf(a));
    ROW(18, erfc(a));
    ROW(19, exp(b));
    ROW(20, exp2(b));
    ROW(21, exp10(a));
    ROW(22, expm1(a));
    ROW(23, fabs(-a));
    ROW(24, fdim(b, 4 * a));
    ROW(25, floor(-b));
    ROW(26, fma(a, b, a));
    ROW(27, fmax(b, 4 * a));
    ROW(28, fmin(b, 4 * a));
    ROW(29, fmod(-b, a));
    ROW(30, hypot(a, b));
    ROW(31, log(b));
    ROW(32, log2(b));
    ROW(33, log10(b));
    ROW(34, log1p(a));
    ROW(35, mad(a, b, b));
    ROW(36, pow(b, a));
    ROW(37, powr(a, b));
    ROW(38, remainder(b, a + (REAL)0x1p-8f));
    ROW(39, rsqrt(b));
    ROW(40, sin(a));
    ROW(41, sinh(b));
    ROW(42, sinpi(a / 2));
    ROW(43, sqrt(b));
    ROW(44, tan(a));
    ROW(45, tanh(a));
    ROW(46, tanpi(a / 4));
    ROW(47, tgamma(a) * tgamma(1 - a));
    ROW(48, lgamma(a) + lgamma(1 - a));
    ROW(49, trunc(-b));
    ROW(50, degrees(a));
    ROW(51, radians(b));
    ROW(52, mix(a, b, a));
    ROW(53, smoothstep(-a, b, a));
    ROW(54, a * (REAL)M_E + (REAL)M_LOG2E + (REAL)M_LOG10E + (REAL)M_LN2 + (REAL)M_LN10);
    ROW(55, a * (REAL)M_PI + (REAL)M_PI_2 + (REAL)M_PI_4 + (REAL)M_1_PI + (REAL)M_2_PI);
    ROW(56, a * (REAL)M_2_SQRTPI + (REAL)M_SQRT2 + (REAL)M_SQRT1_2);
}

#ifdef QUICK
kernel void quick(global REAL *out, global const REAL *as, global const REAL *bs)
{
    int at = 4 * get_global_id(0);
    ROW(0, native_cos(a));
    ROW(1, native_divide(a, b));
    ROW(2, native_exp(b));
    ROW(3, native_exp2(b));
    ROW(4, native_exp10(a));
    ROW(5, native_log(b));
    ROW(6, native_log2(b));
    ROW(7, native_log10(b));
    ROW(8, native_powr(b, a));
    ROW(9, native_recip(b));
    ROW(10, native_rsqrt(b));
    ROW(11, native_sin(a));
    ROW(12, native_sqrt(b));
    ROW(13, native_tan(a));
    ROW(14, half_cos(a));
    ROW(15, half_divide(a, b));
    ROW(16, half_exp(b));
    ROW(17, half_exp2(b));
    ROW(18, half_exp10(a));
    ROW(19, half_log(b));
    ROW(20, half_log2(b));
    ROW(21, half_log10(b));
    ROW(22, half_powr(b, a));
    ROW(23, half_recip(b));
    ROW(24, half_rsqrt(b));
    ROW(25, half_sin(a));
    ROW(26, half_sqrt(b));
    ROW(27, half_tan(a));
}
#endif
