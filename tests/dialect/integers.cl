// The integer built-ins against plain arithmetic in a wider type, on values spread over the type and at its ends.
#include "expect.h"

#define LIMIT(v, low, high) ((v) < (low) ? (low) : (v) > (high) ? (high) : (v))
#define SPREAD(T, k, low, high) (T)((g >> k) % 4 == 0 ? low + g % 3 : (g >> k) % 4 == 1 ? high - g % 3 : x * (0x9e3779b97f4a7c15 >> k) >> 9 * k)
// Also as the last lane of a vector.
#define SAME_1(f, T, expected) EXPECT(f(a) == (expected) && f((T##3)(0, 1, a)).z == f(a))
#define SAME_2(f, T, expected) EXPECT(f(a, b) == (expected) && f((T##2)(1, a), (T##2)(2, b)).y == f(a, b))
#define SAME_3(f, T, expected) EXPECT(f(a, b, c) == (expected) && f((T##4)(a), (T##4)(b), (T##4)(c)).w == f(a, b, c))

int ones(ulong bits)
{
    int count = 0;
    for (; bits; bits /= 2)
        count += bits % 2;
    return count;
}

int digits(ulong bits)
{
    int count = 0;
    for (; bits; bits /= 2)
        count++;
    return count;
}

#define EVERY_WIDTH(T, U, bits, low, high)                                                                             \
    T a = SPREAD(T, 0, low, high), b = SPREAD(T, 2, low, high), c = SPREAD(T, 4, low, high);                           \
    if (bits != 16 || (long)a != SHRT_MIN)                                                                             \
        SAME_1(abs, T, (U)(a < 0 ? -(U)a : a));                                                                        \
    EXPECT_OF_OTHERS(abs(a) == (U)(a < 0 ? -(U)a : a));                                                                \
    SAME_1(clz, T, bits - digits((U)a));                                                                               \
    SAME_1(popcount, T, ones((U)a));                                                                                   \
    SAME_2(min, T, a < b ? a : b);                                                                                     \
    SAME_2(max, T, a < b ? b : a);                                                                                     \
    SAME_2(abs_diff, T, (U)((U)max(a, b) - (U)min(a, b)));                                                             \
    SAME_2(hadd, T, (a >> 1) + (b >> 1) + (a & b & 1));                                                                \
    SAME_2(rhadd, T, (a >> 1) + (b >> 1) + ((a | b) & 1));                                                             \
    SAME_2(rotate, T, (T)((ulong)(U)a << (U)b % bits | (ulong)(U)a >> 1 >> (bits - 1 - (U)b % bits)));                 \
    SAME_3(mad_hi, T, (T)((U)mul_hi(a, b) + (U)c));                                                                    \
    EXPECT(clamp((T##2)(a), min(b, c), max(b, c)).y == LIMIT(a, min(b, c), max(b, c)))

#define NARROW(T, U, Product, bits, low, high)                                                                         \
    {                                                                                                                  \
        EVERY_WIDTH(T, U, bits, low, high);                                                                            \
        SAME_2(add_sat, T, LIMIT((long)a + b, low, high));                                                             \
        SAME_2(sub_sat, T, LIMIT((long)a - b, low, high));                                                             \
        SAME_2(mul_hi, T, (Product)a * b >> bits);                                                                     \
        SAME_3(mad_sat, T, LIMIT((Product)a * b + c, low, high));                                                      \
        EXPECT(upsample(a, (U)b) == (Product)a * (1L << bits) + (U)b && sizeof(upsample((T##2)a, (U##2)b)) == bits / 2); \
    }

TEST(narrow)
{
    NARROW(char, uchar, long, 8, CHAR_MIN, CHAR_MAX)
    NARROW(uchar, uchar, long, 8, 0, UCHAR_MAX)
    NARROW(short, ushort, long, 16, SHRT_MIN, SHRT_MAX)
    NARROW(ushort, ushort, long, 16, 0, USHRT_MAX)
    NARROW(int, uint, long, 32, INT_MIN, INT_MAX)
    NARROW(uint, uint, ulong, 32, 0, UINT_MAX)
    EXPECT(mul24(x, -g) == -x * g && mad24(x, g, 5) == x * g + 5 && mad24((uint2)(g), (uint2)(70000), (uint2)(1)).y == 70000 * g + 1);
}

TEST(wide)
{
    {
        EVERY_WIDTH(long, ulong, 64, LONG_MIN, LONG_MAX);
    }
    {
        EVERY_WIDTH(ulong, ulong, 64, 0, ULONG_MAX);
    }
    long n = x, step = g;
    EXPECT(add_sat(LONG_MAX - 9, step) == LONG_MAX - 9 + min(g, 9) && add_sat(LONG_MIN + 9, -step) == LONG_MIN + 9 - min(g, 9));
    EXPECT(sub_sat(LONG_MIN + 9, step) == LONG_MIN + 9 - min(g, 9) && sub_sat(step, LONG_MIN) == LONG_MAX);
    EXPECT(add_sat(ULONG_MAX - 9, (ulong)g) == ULONG_MAX - 9 + min(g, 9) && sub_sat(9UL, (ulong)g) == 9 - min(g, 9));
    EXPECT(mul_hi(n << 40, 1L << 30) == n * 64 && mul_hi(ULONG_MAX, (ulong)g + 1) == g);
    EXPECT(mad_sat(n, 1L << 40, step) == n * (1L << 40) + g && mad_sat(n << 20, 1L << 50, step) == (x < 0 ? LONG_MIN : LONG_MAX));
    EXPECT(mad_sat(1L << 62, 2L, -1 - step) == LONG_MAX - g && mad_sat(ULONG_MAX / 2, 2UL, (ulong)g) == ULONG_MAX - (g == 0));
}
