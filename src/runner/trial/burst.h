/* Where a timer round each kernel costs the device time, warm kernels that are short enough for it to matter are timed
 * back to back. A burst is many passes under one timer. */
#ifndef TB_RUNNER_TRIAL_BURST_H
#define TB_RUNNER_TRIAL_BURST_H

#include "runner/trial/actor.h"

/* All zeros for a case that has no bursts. */
struct tb_burst {
    int64_t passes;
    int64_t executions_per_pass;
    size_t graph; /* Or TB_ALL_GRAPHS. */
};

/* For an actor whose wall time `outcome` holds, with the counters of a pass. */
struct tb_burst tb_burst_plan(const struct tb_actor *actor, const struct tb_outcome *outcome);

/* Follows a pass with timers on, whose time for each of `task_count` tasks is in `task_ns`. Runs the burst, and takes
 * from those times what the timers added. If the plan cannot run one, it clears `burst` and leaves them. */
enum tb_status tb_burst_correct(struct tb_burst *burst, struct tb_plan *plan, double *task_ns, size_t task_count,
                                struct tb_error *error);

#endif
