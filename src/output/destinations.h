/* The files that a report goes to. */
#pragma once

#include "output/format.h"
#include "result/saved.h"

struct tb_output {
    const struct tb_format *format;
    char *path;
    const char *argument; /* As it was typed. NULL for a default one. */
    bool is_baseline;     /* It is one of the reports that the run is compared with. */
    int obstacle;         /* 0, or the errno value of why the file that is there could not be kept, and so stays. */
    bool written;
};

/* Starts zeroed. */
struct tb_outputs {
    struct tb_output *items;
    size_t count;
    struct tb_output trace; /* Apart, since it does not take the place of the default files. Its path may be NULL. */
};

/* Reads the -o arguments, and makes sure that each can be written, and that neither they nor a `save` step would
 * replace what overwrite.c protects. Creates nothing. Release the outputs even after a failure. */
enum tb_status tb_outputs_plan(const struct tb_words *arguments, const struct tb_workload *workload,
                               struct tb_outputs *outputs, struct tb_error *error);
/* After that, the same for --trace. */
enum tb_status tb_outputs_plan_trace(const char *argument, const struct tb_workload *workload,
                                     struct tb_outputs *outputs, struct tb_error *error);
/* Index `count` is the trace. */
struct tb_output *tb_outputs_at(struct tb_outputs *outputs, size_t index);
/* Refuses outputs that would overwrite one of these reports. */
enum tb_status tb_outputs_protect(const struct tb_outputs *outputs, const struct tb_report_list *list,
                                  struct tb_error *error);
/* Notes which outputs are reports of the baseline, and refuses any of those that is not JSON. */
enum tb_status tb_outputs_mark_baseline(struct tb_outputs *outputs, const struct tb_report_list *baseline,
                                        struct tb_error *error);
/* Refuses an output that a launcher's other ranks would write too, since all but one rank's results would be lost. */
enum tb_status tb_outputs_check_ranks(struct tb_outputs *outputs, struct tb_error *error);
/* With no -o, gives the run default names that no file has, and creates the first file empty. */
enum tb_status tb_outputs_claim_defaults(struct tb_outputs *outputs, const struct tb_report *run,
                                         struct tb_error *error);
void tb_outputs_release(struct tb_outputs *outputs);

/* Sets `written`. */
enum tb_status tb_output_write(struct tb_output *output, const struct tb_output_data *data, enum tb_grouping by,
                               struct tb_error *error);
/* For when the outputs could not be written: writes JSON in the temporary folder. Gives its path, to free, or NULL. */
char *tb_output_rescue(const struct tb_output_data *data);

/* ---- --export: a tuning's winners, as a C header or as JSON, by the extension ---- */

/* Refuses what cannot be written, and any file that is not an earlier export. */
enum tb_status tb_export_check(const char *path, struct tb_error *error);
enum tb_status tb_export_write(const char *path, const struct tb_report *report, struct tb_error *error);

/* ---- The files that nothing may replace. Each refusal is TB_INVALID. ---- */

/* For a report or a trace. Refuses every file that the suites name or their kernels include. Of other files that hold
 * something, it takes only an earlier output, and text that is not JSON under the extension of a format. */
enum tb_status tb_overwrite_check_output(const char *path, const struct tb_workload *workload, struct tb_error *error);
/* Refuses a selected `save` step that would replace a suite, a kernel, JSON, or data that is read before it,
 * even by a case that is not selected. */
enum tb_status tb_overwrite_check_saves(const struct tb_workload *workload, struct tb_error *error);
