/* From a case's arrays, tasks and plan to the runtime's. */
#ifndef TB_RUNNER_TRIAL_PLANNING_H
#define TB_RUNNER_TRIAL_PLANNING_H

#include "runner/trial/actor.h"

/* The graph as this actor, whose arrays are sized, sees it; without host copies. TB_UNSUPPORTED if the device lacks
 * one of its types. */
enum tb_status tb_actor_snapshot(struct tb_actor *actor, struct tb_snapshot **snapshot, struct tb_error *error);
enum tb_status tb_actor_plan(struct tb_actor *actor, struct tb_snapshot *snapshot, struct tb_error *error);

/* Before an execution: brings the shapes and arguments of that graph's tasks up to date. */
enum tb_status tb_actor_update_graph(struct tb_actor *actor, size_t graph, struct tb_error *error);

#endif
