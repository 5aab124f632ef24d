/* Timing a plan's kernels back to back, with no timestamp between them. */
#include "runtime/plan.h"

struct burst {
    const struct tb_subgraph *first;
    const struct tb_subgraph *end;
    int64_t executions;
};

static enum tb_status launch_all(void *context, struct tb_error *error)
{
    const struct burst *burst = context;
    enum tb_status status = TB_OK;
    for (int64_t execution = 0; status == TB_OK && execution < burst->executions; execution++)
        for (const struct tb_subgraph *subgraph = burst->first; status == TB_OK && subgraph < burst->end; subgraph++)
            status = tb_subgraph_launch(subgraph, 0, error);
    return status;
}

/* Why the plan cannot run in a burst, or NULL. */
static const char *obstacle(const struct tb_plan *plan, const struct burst *burst)
{
    const struct tb_lanes *lanes = &plan->pool.lanes;
    if (!lanes->backend->burst_begin)
        return "this backend's timers have no cost to leave out";
    if (tb_lanes_kind(lanes) != TB_QUEUE_TIMED || plan->pool.checking)
        return "a burst needs timers on, and tracing and checking off";
    if (plan->batched)
        return "a burst cannot be in batches";
    for (const struct tb_subgraph *subgraph = burst->first; subgraph < burst->end; subgraph++) {
        if (subgraph->version != plan->pool.version)
            return "the plan has changed since it was last executed";
        if (subgraph->upload_count > 0 || subgraph->download_count > 0)
            return "a burst cannot have transfers";
    }
    return NULL;
}

enum tb_status tb_plan_time_burst(struct tb_plan *plan, size_t subgraph, int64_t executions, int64_t *elapsed_ns,
                                  struct tb_error *error)
{
    if (executions < 1)
        return tb_error_set(error, TB_RANGE, "a burst of %" PRId64 " executions", executions);
    struct burst burst = {plan->subgraphs, plan->subgraphs + plan->graph->subgraph_count, executions};
    if (subgraph < plan->graph->subgraph_count)
        burst = (struct burst){burst.first + subgraph, burst.first + subgraph + 1, executions};
    else if (subgraph != SIZE_MAX)
        return tb_error_set(error, TB_INVALID, "there is no subgraph %zu", subgraph);
    const char *reason = obstacle(plan, &burst);
    if (reason)
        return tb_error_set(error, TB_UNSUPPORTED, "%s", reason);
    return tb_lanes_burst(&plan->pool.lanes, launch_all, &burst, elapsed_ns, error);
}
