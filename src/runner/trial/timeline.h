#ifndef TB_RUNNER_TRIAL_TIMELINE_H
#define TB_RUNNER_TRIAL_TIMELINE_H

#include "report/timeline.h"
#include "suite/suite.h"

/* Fills the timeline from a trace of the variant's steps. Its events are to free; their names are the variant's. */
enum tb_status tb_timeline_read(const struct tb_trace *trace, const struct tb_variant *variant,
                                struct tb_timeline *timeline, struct tb_error *error);

#endif
