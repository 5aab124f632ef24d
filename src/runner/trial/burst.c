#include "runner/trial/burst.h"

#include "runner/trial/steps.h"

#include <math.h>

/* The one timer's cost is a few thousandths of a burst this long, and of a launch this long that has its own. */
static const double BURST_NS = 500e3;
/* All are enqueued before the first starts, which must take well under the few milliseconds that a queue is held. */
enum { MAX_LAUNCHES = 64 };

_Static_assert(TB_ALL_GRAPHS == SIZE_MAX, "tb_plan_time_burst takes it as it is");

/* The pass's only step but for checks, if that is an `execute`; else NULL. */
static const struct tb_step *sole_execution(const struct tb_steps *steps)
{
    const struct tb_step *found = NULL;
    for (const struct tb_step *step = steps->items; step < steps->items + steps->count; step++) {
        if (tb_step_only_checks(step))
            continue;
        if (found || step->kind != TB_STEP_EXECUTE)
            return NULL;
        found = step;
    }
    return found;
}

/* Nothing may have to happen between two passes, on the host or on the device. */
static bool passes_can_abut(const struct tb_actor *actor)
{
    for (size_t i = 0; i < actor->graph_count; i++)
        if (actor->graphs[i].follows_state)
            return false;
    return !actor->variant->timing.cold && actor->variant->prepare.count == 0;
}

struct tb_burst tb_burst_plan(const struct tb_actor *actor, const struct tb_outcome *outcome)
{
    const struct tb_step *step = sole_execution(&actor->variant->steps);
    const int64_t launches = outcome->counters.launches;
    int64_t executions = 1;
    double wall_ns = 0;
    if (!outcome->only_kernels || !step || !passes_can_abut(actor) || launches > MAX_LAUNCHES ||
        tb_expr_whole(step->times, actor->live, &executions, NULL) != TB_OK || executions < 1 ||
        !tb_samples_median(&outcome->wall_ns, &wall_ns) || wall_ns > BURST_NS * (double)launches)
        return (struct tb_burst){0};
    const int64_t most_passes = MAX_LAUNCHES / launches;
    return (struct tb_burst){(int64_t)fmin(ceil(BURST_NS / wall_ns), (double)most_passes), executions, step->graph};
}

enum tb_status tb_burst_correct(struct tb_burst *burst, struct tb_plan *plan, double *task_ns, size_t task_count,
                                struct tb_error *error)
{
    if (burst->passes == 0)
        return TB_OK;
    int64_t elapsed_ns = 0;
    enum tb_status status =
        tb_plan_time_burst(plan, burst->graph, burst->passes * burst->executions_per_pass, &elapsed_ns, error);
    if (status == TB_UNSUPPORTED)
        *burst = (struct tb_burst){0};
    if (status != TB_OK)
        return status == TB_UNSUPPORTED ? TB_OK : status;

    /* The tasks that ran were launched equally often, so each has had an equal share of the timers' cost. */
    double added_ns = -(double)elapsed_ns / (double)burst->passes;
    double launched = 0;
    for (size_t i = 0; i < task_count; i++) {
        added_ns += task_ns[i];
        launched += task_ns[i] > 0;
    }
    for (size_t i = 0; i < task_count; i++)
        if (task_ns[i] > 0)
            task_ns[i] = fmax(0, round(task_ns[i] - added_ns / launched));
    return TB_OK;
}
