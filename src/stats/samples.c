#include "stats/samples.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool tb_samples_add(struct tb_samples *samples, double value)
{
    double *values = tb_list_grow(samples->values, samples->count, sizeof *values);
    if (!values)
        return false;
    values[samples->count++] = value;
    samples->values = values;
    return true;
}

void tb_samples_release(struct tb_samples *samples)
{
    free(samples->values);
    *samples = (struct tb_samples){0};
}

static int compare_values(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

void tb_sort_rising(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
}

double *tb_samples_sorted(const struct tb_samples *samples)
{
    double *sorted = tb_zeroed(samples->count, sizeof *sorted);
    if (sorted && samples->count) {
        memcpy(sorted, samples->values, samples->count * sizeof *sorted);
        tb_sort_rising(sorted, samples->count);
    }
    return sorted;
}

double tb_quantile(const double *sorted, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = TB_MIN(below + 1, count - 1);
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

bool tb_samples_median(const struct tb_samples *samples, double *median)
{
    double *sorted = tb_samples_sorted(samples);
    if (!sorted)
        return false;
    *median = tb_quantile(sorted, samples->count, 0.5);
    free(sorted);
    return true;
}

bool tb_samples_settled(const struct tb_samples *samples, double precision)
{
    /* The number of samples below the true median is binomial; this is its 2.5% point, as a rank from 1. */
    double count = (double)samples->count;
    double rank = floor((count + 1 - 1.96 * sqrt(count)) / 2);
    double *sorted = rank >= 1 ? tb_samples_sorted(samples) : NULL;
    if (!sorted)
        return false;
    double median = tb_quantile(sorted, samples->count, 0.5);
    double reach = fmax(median - sorted[(size_t)rank - 1], sorted[samples->count - (size_t)rank] - median);
    free(sorted);
    return reach <= precision * median;
}
