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

/* Same, faster, slower or inconclusive, and why. What is not known is NaN. */
struct tb_ruling {
    enum tb_change_verdict verdict;
    double ratio;
    double low;
    double high;
    /* For an inconclusive one: about how many pairs or rounds in all would settle it, if the ratio and the noise stay
     * as they are. Infinite if that is more than TB_PAIRS_LAST_LOOK. */
    double needed;
};

enum { TB_PAIRS_FIRST_LOOK = 6, TB_PAIRS_LAST_LOOK = 192 };

/* Rules on the natural logarithms of the ratios of up to TB_PAIRS_LAST_LOOK pairs of processes. `low` and `high` each
 * hold with 99% confidence.
 *
 * Ask when `count` reaches the first look, each time that it doubles, and once more if time runs out. Then, of gates
 * over `result_count` results of which none is slower by more than 1%, fewer than 1% call any of them slower. */
struct tb_ruling tb_pairs_rule(const double *log_ratios, size_t count, double threshold, size_t result_count);

/* The times of one saved result. */
struct tb_saved_times {
    double median;
    struct tb_samples rounds;
};

/* Two runs can differ by an offset that no round of either shows. So these two say slower or faster only when the whole
 * of a 95% interval lies beyond the threshold. */

/* The noise is that between each side's rounds. */
struct tb_ruling tb_rounds_rule(const struct tb_saved_times *base, const struct tb_saved_times *new, double threshold);

enum { TB_HISTORY_LEAST = 3, TB_HISTORY_MOST = 20 };

/* The base is the median of earlier runs' `medians`, from TB_HISTORY_LEAST to TB_HISTORY_MOST of them, and the noise is
 * that between them. */
struct tb_ruling tb_history_rule(const double *medians, size_t count, const struct tb_saved_times *new,
                                 double threshold);

#endif
