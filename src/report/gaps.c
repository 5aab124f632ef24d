#include "report/gaps.h"

#include "report/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANGES = 12 };

static int by_run(const void *a, const void *b)
{
    const struct tb_shard *left = a;
    const struct tb_shard *right = b;
    return left->count == right->count ? strcmp(left->of, right->of) : left->count < right->count ? -1 : 1;
}

static int by_run_and_index(const void *a, const void *b)
{
    const struct tb_shard *left = a;
    const struct tb_shard *right = b;
    int order = by_run(left, right);
    return order ? order : (left->index > right->index) - (left->index < right->index);
}

size_t tb_shards_sort(struct tb_shard *shards, size_t count)
{
    size_t kept = 0;
    qsort(shards, count, sizeof *shards, by_run_and_index);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || by_run_and_index(&shards[kept - 1], &shards[i]) != 0)
            shards[kept++] = shards[i];
    }
    return kept;
}

bool tb_shards_lack(const struct tb_shard *shards, size_t count, const struct tb_shard *shard)
{
    return bsearch(shard, shards, count, sizeof *shards, by_run) &&
           !bsearch(shard, shards, count, sizeof *shards, by_run_and_index);
}

/* How many of the report's shards, from `first` on, are of one run. */
static size_t run_length(const struct tb_report *report, size_t first)
{
    size_t end = first + 1;
    while (end < report->shard_count && by_run(&report->shards[first], &report->shards[end]) == 0)
        end++;
    return end - first;
}

bool tb_report_lacks_shards(const struct tb_report *report)
{
    for (size_t first = 0, length; first < report->shard_count; first += length) {
        length = run_length(report, first);
        if ((int64_t)length < report->shards[first].count)
            return true;
    }
    return false;
}

/* Appends "shards 2, 5-7 of 8" for what a run's sorted `present` lack, numbered from `base`. Gives how many it is. */
static size_t append_absent(struct tb_text *out, const char *noun, const struct tb_shard *present, size_t count,
                            int64_t base)
{
    const size_t absent = (size_t)present->count - count;
    tb_text_printf(out, "%s%s", noun, tb_plural(absent));
    size_t ranges = 0;
    size_t named = 0;
    for (size_t i = 0; i <= count && ranges < MOST_RANGES; i++) {
        int64_t first = i ? present[i - 1].index + 1 : 1;
        int64_t last = i < count ? present[i].index - 1 : present->count;
        if (first > last)
            continue;
        tb_text_printf(out, "%s %" PRId64, ranges++ ? "," : "", first - 1 + base);
        if (last > first)
            tb_text_printf(out, "-%" PRId64, last - 1 + base);
        named += (size_t)(last - first + 1);
    }
    if (named < absent)
        tb_text_printf(out, " and %zu more", absent - named);
    tb_text_printf(out, " of %" PRId64, present->count);
    return absent;
}

void tb_report_append_gaps(struct tb_text *out, const struct tb_report *report)
{
    if (report->missing_ranks)
        tb_text_printf(out, "there is no report from %s\n", report->missing_ranks);
    for (size_t first = 0, length; first < report->shard_count; first += length) {
        const struct tb_shard *shards = &report->shards[first];
        length = run_length(report, first);
        if ((int64_t)length == shards->count)
            continue;
        tb_text_append(out, append_absent(out, "shard", shards, length, 1) == 1 ? " is missing" : " are missing");
        bool has_twin = (first > 0 && shards[-1].count == shards->count) ||
                        (first + length < report->shard_count && shards[length].count == shards->count);
        tb_text_append(out, has_twin ? " from one run; other shards were cut from other suites or options\n" : "\n");
    }
}

void tb_shards_append_absent_ranks(struct tb_text *out, const struct tb_shard *ranks, size_t count)
{
    append_absent(out, "rank", ranks, count, 0);
}
