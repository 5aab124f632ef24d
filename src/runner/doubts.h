/* Decides which warnings a result gets. docs/method.md states the thresholds. */
#ifndef TB_RUNNER_DOUBTS_H
#define TB_RUNNER_DOUBTS_H

#include "report/report.h"
#include "runner/trial/trial.h"

/* Sets the warnings of a record that has its times, metric and rates. `conditions` are of all its rounds together, and
 * `cold` is the case's setting. The details live in `arena`. False if memory ran out. */
bool tb_doubts_raise(struct tb_record *record, const struct tb_conditions *conditions, bool cold,
                     struct tb_arena *arena);

#endif
