/* Whole-number division that rounds up. Numbers are not negative, and divisors are above 0. */
#ifndef TB_BASE_ROUNDING_H
#define TB_BASE_ROUNDING_H

#include <stdint.h>

static inline int64_t tb_divide_up(int64_t number, int64_t divisor)
{
    return number / divisor + (number % divisor != 0);
}

static inline int64_t tb_round_up(int64_t number, int64_t multiple)
{
    return tb_divide_up(number, multiple) * multiple;
}

#endif
