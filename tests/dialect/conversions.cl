// convert_T. x is from -32000 to 31000, and never 0.
#include "expect.h"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define LIMIT(v, low, high) ((v) < (low) ? (low) : (v) > (high) ? (high) : (v))

TEST(to_integers)
{
    int n = x / 100;
    EXPECT(convert_char(x) == (char)x && convert_uint(x) == (uint)x && convert_long(x) == x);
    EXPECT(convert_char_sat(n) == LIMIT(n, -128, 127) && convert_uchar_sat(n) == LIMIT(n, 0, 255));
    EXPECT(convert_short_sat(2 * x) == LIMIT(2 * x, -32768, 32767) && convert_ushort_sat(3 * x) == LIMIT(3 * x, 0, 65535));
    EXPECT(convert_uint_sat(x) == max(x, 0) && convert_ulong_sat((char)n) == max((int)(char)n, 0));
    EXPECT(convert_int_sat((uint)x) == (x < 0 ? INT_MAX : x) && convert_long_sat((ulong)x) == (x < 0 ? LONG_MAX : x));
    EXPECT(convert_int_sat(x * 100000L) == LIMIT(x * 100000L, INT_MIN, INT_MAX) && convert_char_sat((uchar)200) == 127);
    EXPECT_ALL(convert_uchar4_sat((short4)(-1, 256, g, 255)) == (uchar4)(0, 255, g, 255));

    float tie = n + 0.5f;
    EXPECT(convert_int(tie) == n + (n < 0) && convert_int_rtz(tie) == n + (n < 0) && convert_int_rte(tie) == n + (n & 1));
    EXPECT(convert_int_rtp(tie) == n + 1 && convert_int_rtn(tie) == n && convert_long_rtn((double)tie) == n);
    EXPECT(convert_uchar_sat_rte(tie) == LIMIT(n + (n & 1), 0, 255) && convert_char_sat_rtp(tie) == LIMIT(n + 1, -128, 127));
    float4 far = (float4)(1e30f, -1e30f, INFINITY, 3e9f) * (g + 1);
    EXPECT_ALL(convert_int4_sat(far) == (int4)(INT_MAX, INT_MIN, INT_MAX, INT_MAX));
    EXPECT_ALL(convert_uint3_sat(far.xyz) == (uint3)(UINT_MAX, 0, UINT_MAX));
    EXPECT_ALL(convert_long4_sat(far) == (long4)(LONG_MAX, LONG_MIN, LONG_MAX, far.w));
    EXPECT_ALL(convert_ulong2_sat(convert_double2(far.lo)) == (ulong2)(ULONG_MAX, 0));
    EXPECT_ALL(convert_short2_sat(convert_double2(far.lo)) == (short2)(SHRT_MAX, SHRT_MIN));
}

TEST(to_reals)
{
    // From 2^24 on, floats are 2 apart, and from 2^53 on, doubles.
    int odd = (1 << 24) + 4 * g + 1;
    EXPECT((int)convert_float(odd) == odd - 1 && (int)convert_float_rte(odd + 2) == odd + 3);
    EXPECT((int)convert_float_rtp(odd) == odd + 1 && (int)convert_float_rtn(-odd) == -odd - 1);
    EXPECT((int)convert_float_rtz(-odd - 2) == -odd - 1 && (int)convert_float_rtp((uint)odd) == odd + 1);
    EXPECT((int)convert_float_rtp((long)odd) == odd + 1 && (int)convert_float_rtz((ulong)odd + 2) == odd + 1);
    EXPECT((int)convert_float_rtp((double)odd) == odd + 1 && (int)convert_float2_rtn((double2)(odd + 2)).y == odd + 1);
    long wide = (1L << 53) + 4 * g + 1;
    EXPECT((long)convert_double(wide) == wide - 1 && (long)convert_double_rtp(wide) == wide + 1);
    EXPECT((long)convert_double_rtz((ulong)wide + 2) == wide + 1 && convert_double_rtn(x) == x);
    EXPECT_ALL(convert_float8((short8)(x)) == x);
}
