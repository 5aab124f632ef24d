/* For kernels that check themselves. Item g gets x = in[g], which no compiler can fold, and leaves 0 in out[g]; or the
 * lines of its first six failures, three digits each. */
#pragma once

#define TEST(name) \
    void name##_checks(int x, int g, long *failures); \
    kernel void name(global long *out, global const int *in) \
    { \
        long failures = 0; \
        name##_checks(in[get_global_id(0)], get_global_id(0), &failures); \
        out[get_global_id(0)] = failures; \
    } \
    void name##_checks(int x, int g, long *failures)

#define EXPECT(condition) note(failures, (condition) ? 0 : __LINE__)
/* For what NVIDIA's OpenCL (driver 580) gets wrong. The suite defines NVIDIA_OPENCL. */
#if NVIDIA_OPENCL
#define EXPECT_OF_OTHERS(condition)
#else
#define EXPECT_OF_OTHERS EXPECT
#endif
#define EXPECT_ALL(vector) EXPECT(all(vector))

__attribute__((noinline)) void note(long *failures, int line)
{
    if (line && *failures < 1000000000000000 && *failures % 1000 != line)
        *failures = *failures * 1000 + line;
}
