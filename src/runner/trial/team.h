/* A trial's threads. They live as long as the trial, so that no pass pays for starting one. */
#ifndef TB_RUNNER_TRIAL_TEAM_H
#define TB_RUNNER_TRIAL_TEAM_H

#include "base/error.h"

struct tb_team;

typedef enum tb_status tb_team_job(void *context, size_t member, struct tb_error *error);

/* Member 0 is the calling thread. */
enum tb_status tb_team_create(size_t size, struct tb_team **team, struct tb_error *error);
void tb_team_destroy(struct tb_team *team);

/* Runs the job on every member at once. Gives the failure that says most, naming its thread if there are several. */
enum tb_status tb_team_run(struct tb_team *team, tb_team_job *job, void *context, struct tb_error *error);

/* Within a job, every member calls this or none does. They leave together, awake, and are all told the time at which
 * the last one came. */
int64_t tb_team_meet(struct tb_team *team);

#endif
