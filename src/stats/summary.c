#include "stats/summary.h"

#include "stats/interval.h"

#include <math.h>
#include <stdlib.h>

bool tb_rounds_add_median(struct tb_rounds *rounds, const struct tb_samples *round)
{
    double median;
    return round->count == 0 || (tb_samples_median(round, &median) && tb_samples_add(&rounds->medians, median));
}

bool tb_rounds_add(struct tb_rounds *rounds, const struct tb_samples *round)
{
    for (size_t i = 0; i < round->count; i++) {
        if (!tb_samples_add(&rounds->pooled, round->values[i]))
            return false;
    }
    return tb_rounds_add_median(rounds, round);
}

void tb_rounds_release(struct tb_rounds *rounds)
{
    tb_samples_release(&rounds->medians);
    tb_samples_release(&rounds->pooled);
}

static bool thin(const struct tb_samples *all, size_t limit, struct tb_arena *arena, struct tb_samples *kept)
{
    kept->count = TB_MIN(all->count, limit);
    kept->values = tb_arena_alloc(arena, kept->count, sizeof *kept->values);
    for (size_t i = 0; kept->values && i < kept->count; i++)
        kept->values[i] = all->values[i * all->count / kept->count];
    return kept->values != NULL;
}

static bool describe_samples(const struct tb_samples *samples, struct tb_summary *summary)
{
    double *sorted = tb_samples_sorted(samples);
    if (!sorted)
        return false;
    struct tb_moments moments = tb_moments_of(sorted, samples->count, NULL);
    summary->mean = moments.mean;
    summary->stddev = samples->count > 1 ? moments.stddev : 0;
    summary->min = sorted[0];
    summary->max = sorted[samples->count - 1];
    summary->p95 = tb_quantile(sorted, samples->count, 0.95);
    summary->count = samples->count;
    free(sorted);
    return true;
}

static bool describe_rounds(const struct tb_samples *medians, struct tb_summary *summary)
{
    if (!tb_samples_median(medians, &summary->median))
        return false;
    /* The interval is centred on a mean, which many skewed rounds can pull away from the median. */
    struct tb_interval interval = tb_interval_of_times(medians->values, medians->count, 0.95);
    summary->ci_low = interval.low > summary->median ? summary->median : interval.low;
    summary->ci_high = interval.high < summary->median ? summary->median : interval.high;
    return true;
}

bool tb_rounds_summarize(const struct tb_rounds *rounds, struct tb_arena *arena, const struct tb_summary **summary)
{
    *summary = NULL;
    if (rounds->medians.count == 0)
        return true;
    struct tb_summary *made = tb_arena_alloc(arena, 1, sizeof *made);
    if (!made || !describe_rounds(&rounds->medians, made) || !describe_samples(&rounds->pooled, made) ||
        !thin(&rounds->medians, rounds->medians.count, arena, &made->rounds) ||
        !thin(&rounds->pooled, TB_SUMMARY_MAX_SAMPLES, arena, &made->samples))
        return false;
    *summary = made;
    return true;
}
