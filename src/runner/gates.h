/* A suite's `gates`: conditions on the times of one point's variants. */
#ifndef TB_RUNNER_GATES_H
#define TB_RUNNER_GATES_H

#include "runner/job.h"

/* Judges the gates of one point's summarised jobs. Each verdict goes on the record of the variant named last in the
 * gate; a false gate fails that record, which keeps its times. False if memory ran out. */
bool tb_gates_judge(struct tb_job *jobs, size_t count, struct tb_arena *arena);

#endif
