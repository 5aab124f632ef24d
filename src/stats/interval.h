/* Confidence intervals over independent measurements, such as the medians of separate processes. */
#ifndef TB_STATS_INTERVAL_H
#define TB_STATS_INTERVAL_H

#include <stddef.h>

struct tb_interval {
    double low;
    double high;
};

struct tb_moments {
    double mean;
    double stddev; /* Of a sample: NaN for fewer than two values. */
};

/* `scale` is applied to each value first, unless it is NULL. */
struct tb_moments tb_moments_of(const double *values, size_t count, double (*scale)(double));

/* The t within which, either side of 0, Student's distribution has `confidence` of its weight. */
double tb_student_t(double confidence, size_t degrees_of_freedom);

/* Student's interval for the centre of some times. It is taken over their logarithms, since noise in a time is a
 * factor and a time cannot be negative. Both ends are NaN for fewer than two. */
struct tb_interval tb_interval_of_times(const double *times, size_t count, double confidence);

#endif
