/* `run --baseline`. */
#ifndef TB_CLI_BASELINE_H
#define TB_CLI_BASELINE_H

#include "cli/targets.h"
#include "report/read.h"

/* Before the run: reads the baseline, if there is one, into a zeroed archive, and refuses options that make no sense
 * with it or without it. */
enum tb_status tb_baseline_load(const struct tb_settings *settings, struct tb_archive *archive, struct tb_error *error);

/* Fills a zeroed comparison. What the run's own selectors left out is not missing. */
enum tb_status tb_baseline_compare(const struct tb_settings *settings, const struct tb_workload *workload,
                                   const struct tb_archive *archive, const struct tb_report *report,
                                   struct tb_comparison *comparison, struct tb_error *error);

#endif
