/* A growing list of times, and when there are enough of them. */
#ifndef TB_STATS_SAMPLES_H
#define TB_STATS_SAMPLES_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. In the order taken. */
struct tb_samples {
    double *values;
    size_t count;
};

/* False if memory ran out. */
bool tb_samples_add(struct tb_samples *samples, double value);
void tb_samples_release(struct tb_samples *samples);

void tb_sort_rising(double *values, size_t count);
/* A copy of the values in rising order, to free. NULL if memory ran out. */
double *tb_samples_sorted(const struct tb_samples *samples);
/* The value `fraction` of the way through sorted values, interpolated. NaN if there are none. */
double tb_quantile(const double *sorted, size_t count, double fraction);
/* NaN if there are no samples. False if memory ran out. */
bool tb_samples_median(const struct tb_samples *samples, double *median);

/* The stopping rule: whether the 95% interval of the median, from order statistics, lies within `precision` of the
 * median, as a fraction of it. Fewer than six samples have no such interval. Sorts a copy, so ask at growing
 * intervals, not after every sample. */
bool tb_samples_settled(const struct tb_samples *samples, double precision);

#endif
