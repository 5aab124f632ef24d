/* One side of a gate: what runs, where, and in what environment. */
#ifndef TB_GATE_SIDE_H
#define TB_GATE_SIDE_H

#include "runner/supervisor.h"

struct tb_side {
    char **environment; /* For its workers. NULL for this process's own. */

    /* A side that this tbench runs has these, */
    const struct tb_selection *selection;
    const struct tb_discovery *devices;
    /* and one that another runs has this. */
    struct tb_foreign *foreign;

    struct tb_report report;       /* Its heading is the caller's to set. */
    struct tb_report second_check; /* Some of `report`'s records may borrow from it. */
};

void tb_side_release_reports(struct tb_side *side);

/* This process's environment with each "NAME=VALUE" of `settings` in force, in `arena`. NULL if memory ran out. */
char **tb_environment_with(const struct tb_words *settings, struct tb_arena *arena);
/* Makes `environment` this process's own, unless it is NULL, and gives the one to go back to. Workers inherit it, and
 * it says which OpenCL drivers there are. For a process with one thread. */
char **tb_environment_enter(char **environment);

#endif
