/* The timed passes of a trial whose checking pass is done. docs/method.md describes them. */
#ifndef TB_RUNNER_TRIAL_SAMPLING_H
#define TB_RUNNER_TRIAL_SAMPLING_H

#include "runner/trial/actor.h"
#include "runner/trial/team.h"

/* The team has a member for each actor. Fills the outcome's samples, `counters`, `only_kernels`,
 * `conditions` and `timeline`. */
enum tb_status tb_sample(struct tb_team *team, struct tb_actor *const *actors, size_t actor_count,
                         struct tb_outcome *outcome, struct tb_error *error);

/* Adds what happened between two readings of one plan's counters. */
void tb_counters_add(struct tb_counters *sum, const struct tb_counters *before, const struct tb_counters *after);

#endif
