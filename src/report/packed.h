/* Whole-number samples in about two bytes each, since a fleet's reports hold a hundred million of them. Each is its
 * difference from the one before, seven bits a byte. No byte is 0, so a list is a C string. */
#ifndef TB_REPORT_PACKED_H
#define TB_REPORT_PACKED_H

#include <stdint.h>

enum {
    TB_PACKED_MOST_DIGITS = 15, /* A sample this long is exact as a double, and is written with the same digits. */
    TB_PACKED_MOST_BYTES = 8    /* What such a one can take. */
};

/* Gives the end of what it wrote. */
static inline char *tb_packed_put(char *at, int64_t previous, int64_t sample)
{
    uint64_t code = (uint64_t)(sample >= previous ? 2 * (sample - previous) + 1 : 2 * (previous - sample));
    for (; code >= 0x80; code >>= 7)
        *at++ = (char)(code | 0x80);
    *at++ = (char)code;
    return at;
}

/* Turns `sample`, which starts at 0, into the next one, and gives where the one after that is. */
static inline const char *tb_packed_take(const char *at, int64_t *sample)
{
    uint64_t code = 0;
    int shift = 0;
    do {
        code |= (uint64_t)(*at & 0x7F) << shift;
        shift += 7;
    } while (*at++ & 0x80);
    *sample += code % 2 ? (int64_t)(code / 2) : -(int64_t)(code / 2);
    return at;
}

#endif
