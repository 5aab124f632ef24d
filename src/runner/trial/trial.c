#include "runner/trial/trial.h"

#include "runner/trial/fit.h"
#include "runner/trial/planning.h"
#include "runner/trial/sampling.h"
#include "runner/trial/steps.h"
#include "runner/trial/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct stage {
    const struct tb_trial *trial;
    const struct tb_variant *variant;
    struct tb_actor *actors[TB_MAX_THREADS];
    size_t actor_count;
    struct tb_team *team;
    struct tb_trace *trace; /* Takes the checking pass, if not NULL. */
};

static bool is_timed(const struct stage *stage)
{
    return stage->trial->time && stage->variant->timing.enabled;
}

static enum tb_status check_requirement(const struct tb_actor *actor, struct tb_error *error)
{
    bool met = true;
    enum tb_status status = tb_expr_truth(actor->variant->requires, actor->start, &met, error);
    if (status != TB_OK)
        return tb_error_within(error, status, "requires");
    return met ? TB_OK : tb_error_set(error, TB_UNSUPPORTED, "requires \"%s\"", tb_expr_text(actor->variant->requires));
}

static enum tb_status count_threads(const struct tb_actor *actor, int64_t *threads, struct tb_error *error)
{
    *threads = 1;
    enum tb_status status = tb_expr_whole(actor->variant->threads, actor->start, threads, error);
    if (status != TB_OK)
        return tb_error_within(error, status, "threads");
    if (*threads < 1 || *threads > TB_MAX_THREADS)
        return tb_error_set(error, TB_INVALID, "threads is %" PRId64 "; the limit is 1 to %d", *threads,
                            TB_MAX_THREADS);
    return TB_OK;
}

static enum tb_status add_actor(struct stage *stage, struct tb_error *error)
{
    const size_t thread = stage->actor_count;
    enum tb_status status = tb_actor_create(stage->trial, (int64_t)thread, &stage->actors[thread], error);
    stage->actor_count += status == TB_OK;
    return status;
}

/* Everything that can be known of the case before anything is built or allocated. */
static enum tb_status cast_actors(struct stage *stage, struct tb_error *error)
{
    int64_t threads = 0;
    enum tb_status status = add_actor(stage, error);
    if (status == TB_OK)
        status = check_requirement(stage->actors[0], error);
    if (status == TB_OK)
        status = count_threads(stage->actors[0], &threads, error);
    while (status == TB_OK && (int64_t)stage->actor_count < threads)
        status = add_actor(stage, error);
    for (size_t i = 0; i < stage->actor_count; i++)
        for (size_t j = 0; status == TB_OK && j < stage->variant->array_count; j++)
            status = tb_actor_size(stage->actors[i], &stage->actors[i]->arrays[j], error);
    return status == TB_OK ? tb_check_fit(stage->actors, stage->actor_count, error) : status;
}

/* The threads share one snapshot, unless a length or a halo depends on the thread. */
static enum tb_status make_plans(struct stage *stage, struct tb_error *error)
{
    struct tb_snapshot *snapshot = NULL;
    bool personal = true;
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < stage->actor_count; i++) {
        if (personal) {
            tb_snapshot_destroy(snapshot);
            snapshot = NULL;
            status = tb_actor_snapshot(stage->actors[i], &snapshot, error);
            personal = stage->actors[0]->read_thread;
        }
        if (status == TB_OK)
            status = tb_actor_plan(stage->actors[i], snapshot, error);
    }
    tb_snapshot_destroy(snapshot);
    return status;
}

static enum tb_status run_checking_pass(void *context, size_t member, struct tb_error *error)
{
    const struct stage *stage = context;
    const struct tb_variant *variant = stage->variant;
    const struct tb_steps *const parts[] = {&variant->setup, &variant->prepare, &variant->steps, &variant->check};
    struct tb_actor *actor = stage->actors[member];
    actor->checking = stage->trial->check;
    tb_team_meet(stage->team);
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < TB_COUNT(parts); i++) {
        status = tb_plan_set_trace(actor->plan, parts[i] == &variant->steps ? stage->trace : NULL, (int)member, error);
        if (status == TB_OK)
            status = tb_steps_run(actor, parts[i], error);
    }
    return status;
}

/* Leaves `*sum` a NaN if the case does not say. */
static enum tb_status sum_work(const struct stage *stage, const char *key, const struct tb_expr *expr, double *sum,
                               struct tb_error *error)
{
    for (size_t i = 0; expr && i < stage->actor_count; i++) {
        double work = 0;
        enum tb_status status = tb_expr_real(expr, stage->actors[i]->live, &work, error);
        if (status == TB_OK && !(isfinite(work) && work >= 0))
            status = tb_error_set(error, TB_INVALID, "\"%s\" is %g", tb_expr_text(expr), work);
        if (status != TB_OK)
            return tb_error_within(error, status, "%s", key);
        *sum = i == 0 ? work : *sum + work;
    }
    return TB_OK;
}

static enum tb_status check(struct stage *stage, struct tb_outcome *outcome, struct tb_error *error)
{
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < stage->actor_count; i++)
        status = tb_actor_make_hosts(stage->actors[i], stage->actors[0], error);
    if (status == TB_OK)
        status = tb_team_create(stage->actor_count, &stage->team, error);
    /* The steps of a case that is not timed need not bear running twice. */
    if (status == TB_OK && stage->trial->trace && !is_timed(stage))
        status = tb_trace_create(stage->trial->device, &stage->trace, error);
    if (status == TB_OK)
        status = tb_team_run(stage->team, run_checking_pass, stage, error);
    if (status == TB_OK && stage->trace)
        status = tb_timeline_read(stage->trace, stage->variant, &outcome->timeline, error);
    for (size_t i = 0; i < stage->actor_count; i++) {
        outcome->checks += stage->actors[i]->checks;
        tb_counters_add(&outcome->counters, &(struct tb_counters){0}, tb_plan_counters(stage->actors[i]->plan));
    }
    if (status == TB_OK)
        status = sum_work(stage, "bytes", stage->variant->bytes, &outcome->bytes, error);
    return status == TB_OK ? sum_work(stage, "flops", stage->variant->flops, &outcome->flops, error) : status;
}

static enum tb_status perform(struct stage *stage, struct tb_outcome *outcome, struct tb_error *error)
{
    enum tb_status status = cast_actors(stage, error);
    if (status == TB_OK)
        status = make_plans(stage, error);
    if (status != TB_OK)
        return status;
    outcome->tasks = tb_zeroed(stage->variant->task_count, sizeof *outcome->tasks);
    if (!outcome->tasks)
        return tb_error_no_memory(error);
    outcome->task_count = stage->variant->task_count;

    status = check(stage, outcome, error);
    if (status == TB_OK && is_timed(stage)) {
        status = tb_sample(stage->team, stage->actors, stage->actor_count, outcome, error);
        if (status != TB_OK && status != TB_UNSUPPORTED)
            tb_error_prefix(error, "in a timed pass");
    }
    for (size_t i = 0; i < outcome->task_count; i++) {
        const struct tb_task_info *task = tb_plan_task(stage->actors[0]->plan, i);
        outcome->tasks[i].shape = task->shape;
        outcome->tasks[i].build_ns = task->build_ns;
    }
    return status;
}

static void drop_samples(struct tb_outcome *outcome)
{
    tb_samples_release(&outcome->wall_ns);
    tb_samples_release(&outcome->kernel_ns);
    tb_samples_release(&outcome->upload_ns);
    tb_samples_release(&outcome->download_ns);
    for (size_t i = 0; i < outcome->task_count; i++)
        tb_samples_release(&outcome->tasks[i].kernel_ns);
}

static enum tb_result_status result_of(enum tb_status status, int64_t checks)
{
    switch (status) {
    case TB_OK:
        return checks > 0 ? TB_RESULT_PASS : TB_RESULT_UNCHECKED;
    case TB_WRONG_RESULT:
        return TB_RESULT_FAIL;
    case TB_UNSUPPORTED:
        return TB_RESULT_SKIP;
    default:
        return TB_RESULT_ERROR;
    }
}

void tb_trial_run(const struct tb_trial *trial, struct tb_outcome *outcome)
{
    *outcome = (struct tb_outcome){.bytes = NAN, .flops = NAN};
    struct stage stage = {.trial = trial, .variant = trial->item->variant};
    const enum tb_status status = perform(&stage, outcome, &outcome->message);
    outcome->status = result_of(status, outcome->checks);
    outcome->device_lost = status == TB_DRIVER;
    if (status == TB_OK)
        outcome->message.message[0] = '\0';
    else
        drop_samples(outcome);

    tb_team_destroy(stage.team);
    tb_trace_destroy(stage.trace);
    for (size_t i = 0; i < stage.actor_count; i++)
        tb_actor_destroy(stage.actors[i]);
}

void tb_outcome_release(struct tb_outcome *outcome)
{
    drop_samples(outcome);
    free(outcome->tasks);
    outcome->tasks = NULL;
    outcome->task_count = 0;
    free(outcome->timeline.events);
    outcome->timeline = (struct tb_timeline){0};
}
