/* Several reports as one: the shards of a run, runs on several machines, or runs on several days. */
#ifndef TB_REPORT_MERGE_H
#define TB_REPORT_MERGE_H

#include "report/report.h"

/* Fills a zeroed report from one or more `sources`, oldest first, and borrows from them. Release it even after a
 * failure.
 *
 * Of the results with one host, device and id, the newest is kept, and `replaced_count` counts the others; but between
 * ranks of one launch, a failure is kept. Where two sources give one host's device id to different cards or drivers,
 * the later host becomes "HOST#2", so that no result is credited to a device that did not produce it. completeness.h
 * says when the whole is complete. The rest of the heading is the newest source's. */
enum tb_status tb_report_merge(const struct tb_report *sources, size_t source_count, struct tb_report *merged,
                               struct tb_error *error);

#endif
