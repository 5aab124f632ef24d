#ifndef TB_REPORT_CLOCKS_H
#define TB_REPORT_CLOCKS_H

#include <stdint.h>

/* A device's clocks, as they were read between timed passes. 0 where they are not known. */
struct tb_clocks {
    int64_t min_hz; /* Of its compute units. */
    int64_t max_hz;
    int64_t memory_hz; /* The lowest. */
};

#endif
