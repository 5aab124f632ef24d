/* Sets of shards and ranks, and the words for those that a report lacks. */
#ifndef TB_REPORT_GAPS_H
#define TB_REPORT_GAPS_H

#include "report/report.h"

/* Puts those of one run together, in order, and drops repeats. Gives how many are left. */
size_t tb_shards_sort(struct tb_shard *shards, size_t count);
/* Whether sorted `shards` have others of this shard's run, but not this one. */
bool tb_shards_lack(const struct tb_shard *shards, size_t count, const struct tb_shard *shard);

/* Whether the report has some but not all shards of a run. */
bool tb_report_lacks_shards(const struct tb_report *report);
/* Appends a line for each such run, "shards 2, 5-7 of 8 are missing", and one for any missing ranks. */
void tb_report_append_gaps(struct tb_text *out, const struct tb_report *report);

/* Appends "ranks 1, 4-6 of 8" for those that sorted `ranks` lack, where each has its rank plus 1 as its index. */
void tb_shards_append_absent_ranks(struct tb_text *out, const struct tb_shard *ranks, size_t count);

#endif
