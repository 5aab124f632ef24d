// (1 + e)(1 - e) rounds to 1, so the difference is 0 unless the product is fused with it.
#include "expect.h"
#pragma OPENCL FP_CONTRACT OFF

TEST(unfused)
{
    float e = (1 + (x & 3)) * 0x1p-16f;
    EXPECT((1 + e) * (1 - e) - 1 == 0 && fma(1 + e, 1 - e, -1.0f) == -e * e);
    float2 v = 1 + e;
    v *= 1 - e;
    EXPECT_ALL(v - 1 == 0);
    v = 1 + e;
    v.yx *= 1 - e;
    EXPECT_ALL(v - 1 == 0);
    EXPECT(x * 3 == x + x + x);
}
