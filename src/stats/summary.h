/* One quantity measured in several rounds, and what a report says of it. */
#ifndef TB_STATS_SUMMARY_H
#define TB_STATS_SUMMARY_H

#include "base/memory.h"
#include "stats/samples.h"

enum { TB_SUMMARY_MAX_SAMPLES = 1000 };

/* Starts zeroed. */
struct tb_rounds {
    struct tb_samples medians; /* One a round. */
    struct tb_samples pooled;  /* Every round's samples, in order. */
};

/* A round without samples is left out. False if memory ran out. */
bool tb_rounds_add(struct tb_rounds *rounds, const struct tb_samples *round);
/* Keeps only its median, for a quantity that will not be summarised. */
bool tb_rounds_add_median(struct tb_rounds *rounds, const struct tb_samples *round);
void tb_rounds_release(struct tb_rounds *rounds);

struct tb_summary {
    /* Samples of one process are not independent, so these three count rounds. */
    double median; /* Of the rounds' medians. */
    double ci_low; /* The 95% interval, which contains the median. NaN for one round. */
    double ci_high;

    /* Over every sample. */
    double mean;
    double stddev;
    double min;
    double max;
    double p95;
    size_t count;

    struct tb_samples rounds;
    struct tb_samples samples;  /* Evenly thinned to TB_SUMMARY_MAX_SAMPLES, in the order taken. */
    const char *packed_samples; /* NULL, unless it was read back and has them here instead: see report/packed.h. */
};

/* The summary and its lists live in `arena`; it is NULL if there was no round. False if memory ran out. */
bool tb_rounds_summarize(const struct tb_rounds *rounds, struct tb_arena *arena, const struct tb_summary **summary);

#endif
