// Vector types. x is from -32000 to 31000, and never 0.
#include "expect.h"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define LAID_OUT(T, n, lanes) (sizeof(T##n) == lanes * sizeof(T) && __alignof__(T##n) == lanes * sizeof(T))
#define ALL_LAID_OUT(T) (LAID_OUT(T, 2, 2) && LAID_OUT(T, 3, 4) && LAID_OUT(T, 4, 4) && LAID_OUT(T, 8, 8) && LAID_OUT(T, 16, 16))

typedef float4 point;
// Members that look like components.
typedef struct {
    int lo, xy, s0;
    int4 v;
} box;

int next(int *counter) { return (*counter)++; }
int4 twice(int4 v) { return v + v; }
__attribute__((overloadable)) int2 ends(int4 v) { return v.xw; }
__attribute__((overloadable)) int4 ends(int8 v) { return v.s0167; }

TEST(literals)
{
    EXPECT(ALL_LAID_OUT(char) && ALL_LAID_OUT(ushort) && ALL_LAID_OUT(int) && ALL_LAID_OUT(ulong));
    EXPECT(ALL_LAID_OUT(float) && ALL_LAID_OUT(double));
    point p = (point)(x, g, 2.5f, -1), filled = x, cast = (float4)x, braced = {1, 2, x, 4}, zeros[2] = {0};
    EXPECT(p.x == x && p.y == g && p.z == 2.5f && p.w == -1 && filled.w == x && cast.z == x && braced.z == x);
    EXPECT(zeros[g % 2].w == 0 && (int4)(1, x, 3, 4).y == x && (int2)((g, x)).x == x && ((float4){1, 2, 3, x}).w == x);
    int3 three = (int3)(x, (int2)(g, 7));
    int8 eight = (int8)(three, 9, (int2)(x + 1), three.zy);
    EXPECT_ALL(eight == (int8)(x, g, 7, 9, x + 1, x + 1, 7, g));
    int16 all16 = (int16)(eight, -eight);
    EXPECT(all16.s0 == x && all16.sA == -7 && all16.sf == -g);
    EXPECT_ALL(twice(x) == 2 * x);
    int turn = g;
    EXPECT_ALL((int3)(next(&turn), next(&turn), next(&turn)) == (int3)(0, 1, 2) + g);
    EXPECT_ALL((uchar4)true == (uchar4)255);
    EXPECT_ALL((int2)(float)2.75f == 2);
}

TEST(components)
{
    int4 v = (int4)(x, g, 2, 3);
    EXPECT_ALL(v.wzyx == (int4)(3, 2, g, x) && v.xxyy == (int4)(x, x, g, g) && v.s3210 == v.wzyx);
    EXPECT_ALL(v.lo == (int2)(x, g) && v.hi == (int2)(2, 3) && v.even == (int2)(x, 2) && v.odd == (int2)(g, 3));
    EXPECT(v.lo.hi == g && v.wzyx.odd.y == x && (v + 1).x == x + 1 && twice(v).hi.x == 4 && ((int3)(x, g, 2)).hi.x == 2);
    EXPECT(ends(v).hi == 3 && ends((int8)(v, v)).hi.y == 3 && sizeof(v.xyz) == 16 && sizeof(v.x) == 4);
    v.xy = v.yx;
    EXPECT_ALL(v == (int4)(g, x, 2, 3));
    v.wzyx = v;
    v.lo += 10;
    (v.hi).x--;
    v.odd.y *= 2;
    EXPECT_ALL(v == (int4)(13, 12, x - 1, 2 * g));
    int2 old = v.xz++, chained;
    chained = v.yw = (int2)(x, 1) + old;
    v.zw <<= 33;
    EXPECT_ALL(v == (int4)(14, x + 13, 2 * x, 2 * x) && chained.xyxy == (int4)(x + 13, x, x + 13, x));
    float16 wide = 0;
    wide.even.hi = (float4)(1, 2, 3, x);
    wide.hi.lo.odd = g;
    wide.s01 = (float2)(5, 6);
    EXPECT_ALL(wide == (float16)(5, 6, 0, 0, 0, 0, 0, 0, 1, g, 2, g, 3, 0, x, 0));
    box boxes[2] = {{1, 2, 3, (int4)(4)}, {x, g, 0, (int4)(5)}}, *b = boxes;
    (++b)->v.xz = (int2)(8, 9);
    EXPECT(b == boxes + 1 && b->lo == x && b->xy == g && boxes[0].s0 == 3 && b->v.z == 9 && b->v.y == 5);
    volatile int2 shaky = (int2)(x, g);
    shaky = (int2)(shaky.y, shaky.x);
    shaky += shaky.yx;
    shaky.yx -= (int2)(g, x);
    int2 steady;
    steady = shaky;
    EXPECT(steady.x == g && steady.y == x);
}

TEST(operators)
{
    int4 v = (int4)(x, -g, 7, 0);
    EXPECT_ALL(v * 3 - 1 == (int4)(3 * x - 1, -3 * g - 1, 20, -1) && 100 - v == (int4)(100 - x, 100 + g, 93, 100));
    EXPECT_ALL(v / 2 == (int4)(x / 2, -g / 2, 3, 0) && v % 3 == (int4)(x % 3, -g % 3, 1, 0));
    EXPECT_ALL((~v & 12 | 1) == (int4)(~x & 12 | 1, ~-g & 12 | 1, 9, 13) && (v ^ v) == 0 && -v + +v == 0);
    int4 less = v < 7, none = !v, both = v && (int4)(1, 1, 0, 1), either = v || 0;
    EXPECT(less.x == -(x < 7) && less.y == -1 && less.z == 0 && none.w == -1 && none.z == 0);
    EXPECT(both.x == -1 && both.y == -(g != 0) && both.z == 0 && both.w == 0 && either.z == -1 && either.w == 0);
    EXPECT(sizeof((char4)(1) > (char4)(2)) == 4 && sizeof((double2)(1) > 2) == 16 && ((float2)(NAN) != NAN).x == -1);
    uchar4 bytes = (uchar4)(250, 1, 2, 128);
    bytes += (uchar)10;
    bytes++;
    EXPECT_ALL(bytes * (uchar)2 == (uchar4)(10, 24, 26, 22));

    // Only the top bit chooses, and both sides are evaluated.
    int calls = 0;
    int4 chosen = (int4)(1, -1, INT_MIN, 0) ? (calls++, v) : (int4)(50);
    EXPECT_ALL(chosen == (int4)(50, -g, 7, 50));
    float4 real = v > 0 ? 1.5f : -2.0f;
    EXPECT(calls == 1 && real.x == (x > 0 ? 1.5f : -2.0f) && real.z == 1.5f && (v < 0 ? -v : v).y == g);
    EXPECT_ALL((x > 0 ? v : 9) == (int4)(x > 0 ? x : 9, x > 0 ? -g : 9, x > 0 ? 7 : 9, x > 0 ? 0 : 9));
    EXPECT_ALL(select((int4)(1), (int4)(2), (uint4)(1, 0x80000000, 0, ~0)) == (int4)(1, 2, 1, 2));
    EXPECT(select(1, 2, g) == (g ? 2 : 1) && select(1.0f, 2.0f, x < 0) == (x < 0 ? 2 : 1));
    EXPECT(bitselect(x, ~x, 0xff) == (x ^ 0xff) && bitselect((float2)(x), (float2)(-1.0f), (float2)(-0.0f)).y == -fabs((float)x));
    EXPECT(any((int3)(1, 2, x)) == (x < 0) && all((short2)(-1, x)) == (x < 0) && !any(1) && all((char)-1));
}

TEST(moves)
{
    int source[40], copy[40] = {0};
    for (int i = 0; i < 40; i++)
        source[i] = x + i;
    EXPECT_ALL(vload2(g % 4, source + 1) == (int2)(1, 2) + x + 2 * (g % 4));
    EXPECT_ALL(vload3(2, source) == (int3)(6, 7, 8) + x);
    EXPECT(vload4(1, source + 3).w == x + 10 && vload8(1, source).s7 == x + 15 && vload16(1, source + 1).sf == x + 32);
    vstore3(vload3(0, source), 1, copy);
    vstore16(vload16(0, source), 1, copy + 1);
    EXPECT(copy[2] == 0 && copy[3] == x && copy[5] == x + 2 && copy[6] == 0 && copy[17] == x && copy[33] == 0);

    int4 v = vload4(0, source);
    EXPECT_ALL(shuffle(v, (uint2)(g, 7)) == (int2)(x + g % 4, x + 3));
    EXPECT_ALL(shuffle2(v, v + 4, (uint8)(0, 7, 4, 3, 8, 13, g, 1)) == (int8)(0, 7, 4, 3, 0, 5, g % 8, 1) + x);
    EXPECT(shuffle((float2)(1, x), (uint16)(1)).hi.hi.hi.hi == x);

    EXPECT(as_uint(1.0f) == 0x3f800000 && as_float(x) != x && as_int(as_float(g + 0x40000000)) == g + 0x40000000);
    EXPECT_ALL(as_uchar4(0x04030200 + g) == (uchar4)(g, 2, 3, 4));
    EXPECT(as_long((int2)(g, 1)) == 0x100000000L + g && as_int3(v).z == x + 2 && as_double(1L << 62) == 2);
}

// A half has 11 digits, so between 2048 and 4096 its values are 2 apart.
TEST(stored_halves)
{
    ushort bits[24] __attribute__((aligned(16))) = {0};
    half *h = (half *)bits;
    float odd = 2049 + 4 * g;
    vstore_half(odd, 0, h);
    vstore_half_rte(odd + 2, 1, h);
    vstore_half_rtz(-odd, 2, h);
    vstore_half_rtp(odd, 3, h);
    vstore_half_rtn(-odd, 4, h);
    vstore_half(odd + 0x1p-30, 5, h);
    vstore_half2((float2)(1e6f, 0x1p-24f), 3, h);
    EXPECT_ALL(vload_half8(0, h) == (float8)(odd - 1, odd + 3, 1 - odd, odd + 1, -1 - odd, odd + 1, INFINITY, 0x1p-24f));
    EXPECT(bits[0] == 0x6800 + 2 * g && bits[7] == 1 && vload_half(3, h) == odd + 1);
    vstore_half3((float3)(1, 2, g), 3, h);
    vstorea_half3_rtz((float3)(4, 5, 1e6f), 4, h);
    EXPECT_ALL(vload_half4(2, h + 1) == (float4)(1, 2, g, 0));
    EXPECT_ALL(vloada_half3(4, h) == (float3)(4, 5, 65504) && vload_half3(0, h + 16) == vloada_half4(4, h).xyz);
}
