/* Whether a time has changed: pure functions of numbers. A ratio is new over base, and a threshold a fraction. */
#ifndef TB_STATS_VERDICT_H
#define TB_STATS_VERDICT_H

#include "stats/samples.h"

enum tb_change_verdict {
    TB_CHANGE_SAME,
    TB_CHANGE_FASTER,
    TB_CHANGE_SLOWER,
    TB_CHANGE_INCONCLUSIVE,
    /* These need no statistics. */
    TB_CHANGE_BROKEN,  /* It failed on the new side. */
    TB_CHANGE_MISSING, /* It ran on the base side only. */
    TB_CHANGE_NEW      /* The base side has no passing result to compare it with. */
};

enum { TB_CHANGE_VERDICT_COUNT = TB_CHANGE_NEW + 1 };

#endif
