/* Executing a plan, and its result. An unchanged execution allocates nothing, looks nothing up and waits once. */
#include "runtime/guard.h"
#include "runtime/plan.h"

struct execution {
    struct tb_lanes *lanes;
    const struct tb_subgraph *subgraph;
};

static enum tb_status enqueue_uploads(const struct execution *execution, struct tb_error *error)
{
    const struct tb_transfer *uploads = execution->subgraph->uploads;
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < execution->subgraph->upload_count; i++)
        status = tb_lanes_upload(execution->lanes, 0, uploads[i].span, uploads[i].host, TB_FOR_PLAN, error);
    return status;
}

static enum tb_status enqueue_downloads(const struct execution *execution, struct tb_error *error)
{
    const struct tb_transfer *downloads = execution->subgraph->downloads;
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < execution->subgraph->download_count; i++)
        status = tb_lanes_download(execution->lanes, 0, downloads[i].span, downloads[i].host, TB_FOR_PLAN, error);
    return status;
}

enum tb_status tb_subgraph_launch(const struct tb_subgraph *subgraph, int lane, struct tb_error *error)
{
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < subgraph->launch_count; i++)
        status = tb_task_launch(subgraph->launches[i], lane, error);
    return status;
}

static enum tb_status enqueue_all(void *context, int lane, struct tb_error *error)
{
    const struct execution *execution = context;
    enum tb_status status = enqueue_uploads(execution, error);
    if (status == TB_OK)
        status = tb_subgraph_launch(execution->subgraph, lane, error);
    return status == TB_OK ? enqueue_downloads(execution, error) : status;
}

static enum tb_status run(struct tb_plan *plan, struct tb_subgraph *subgraph, struct tb_error *error)
{
    struct tb_lanes *lanes = &plan->pool.lanes;
    struct execution execution = {lanes, subgraph};
    struct tb_replay *replay =
        plan->options.replay && tb_lanes_kind(lanes) == TB_QUEUE_PLAIN ? &subgraph->replay : NULL;
    enum tb_status status;
    if (plan->batched) {
        status = tb_lanes_finish(lanes, enqueue_uploads(&execution, error), error);
        if (status == TB_OK)
            status = tb_batches_run(plan, replay, error);
        if (status == TB_OK)
            status = enqueue_downloads(&execution, error);
    } else if (replay) {
        status = tb_replay_run(replay, lanes, 1, enqueue_all, &execution, error);
    } else {
        status = enqueue_all(&execution, 0, error);
    }
    return tb_lanes_finish(lanes, status, error);
}

static enum tb_status check_guards(struct tb_plan *plan, const struct tb_subgraph *subgraph, struct tb_error *error)
{
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < subgraph->array_count; i++) {
        const size_t index = subgraph->arrays[i];
        struct tb_device_array *array = &plan->pool.arrays[index];
        status =
            array->split ? tb_batches_check_guards(plan, index, error) : tb_guard_check(array, 0, array->length, error);
    }
    return status;
}

static enum tb_status execute_range(struct tb_plan *plan, size_t first, size_t end, struct tb_result **result,
                                    struct tb_error *error)
{
    /* A later subgraph's refusal must come before an earlier one has run. */
    enum tb_status status = TB_OK;
    for (size_t i = first; status == TB_OK && i < end; i++)
        if (plan->subgraphs[i].version != plan->pool.version)
            status = tb_plan_admit(plan, i, error);
    if (status != TB_OK)
        return status;

    plan->result.counters_before = plan->pool.lanes.counters;
    plan->result.timers_before = plan->pool.lanes.timers;
    for (size_t i = first; status == TB_OK && i < end; i++) {
        struct tb_subgraph *subgraph = &plan->subgraphs[i];
        if (subgraph->version != plan->pool.version)
            status = tb_plan_lower(plan, i, error);
        if (status == TB_OK)
            status = run(plan, subgraph, error);
        if (status == TB_OK && plan->pool.checking && subgraph->launch_count > 0)
            status = check_guards(plan, subgraph, error);
    }
    if (status == TB_OK && result)
        *result = &plan->result;
    return status;
}

enum tb_status tb_plan_execute(struct tb_plan *plan, struct tb_result **result, struct tb_error *error)
{
    return execute_range(plan, 0, plan->graph->subgraph_count, result, error);
}

enum tb_status tb_plan_execute_subgraph(struct tb_plan *plan, size_t subgraph, struct tb_result **result,
                                        struct tb_error *error)
{
    if (subgraph >= plan->graph->subgraph_count)
        return tb_error_set(error, TB_INVALID, "there is no subgraph %zu", subgraph);
    return execute_range(plan, subgraph, subgraph + 1, result, error);
}

enum tb_status tb_result_download(struct tb_result *result, size_t array, const struct tb_range *range,
                                  struct tb_error *error)
{
    return tb_plan_download(result->plan, array, range, error);
}

const struct tb_counters *tb_result_counters(struct tb_result *result)
{
    const struct tb_counters *before = &result->counters_before;
    struct tb_counters *since = &result->counters;
    *since = result->plan->pool.lanes.counters;
    since->bytes_up -= before->bytes_up;
    since->bytes_down -= before->bytes_down;
    since->bytes_copied -= before->bytes_copied;
    since->launches -= before->launches;
    since->allocations -= before->allocations;
    return since;
}

const struct tb_timers *tb_result_timers(struct tb_result *result)
{
    const struct tb_timers *before = &result->timers_before;
    struct tb_timers *since = &result->timers;
    *since = result->plan->pool.lanes.timers;
    since->kernel_ns -= before->kernel_ns;
    since->upload_ns -= before->upload_ns;
    since->download_ns -= before->download_ns;
    return since;
}
