/* What a merged report lacks: shards, and ranks, of which no report was given. */
#ifndef TB_REPORT_GAPS_H
#define TB_REPORT_GAPS_H

#include "report/report.h"

/* Puts those of one run together, in order, and drops repeats. Gives how many are left. */
size_t tb_shards_sort(struct tb_shard *shards, size_t count);
/* Whether sorted `shards` have others of this shard's run, but not this one. */
bool tb_shards_lack(const struct tb_shard *shards, size_t count, const struct tb_shard *shard);

/* Whether the report has some but not all shards of a run. */
bool tb_report_lacks_shards(const struct tb_report *report);
/* Appends a line for each such run: "shards 2, 5-7 of 8 are missing". */
void tb_report_append_missing_shards(struct tb_text *out, const struct tb_report *report);

/* Appends the line "there is no report from rank 3 of 16" if the latest source is one of several from a launch that was
 * not cut into shards, and some of that launch's ranks are not among the sources. */
void tb_report_append_missing_ranks(struct tb_text *out, const struct tb_report *merged);

#endif
