/* Timed passes, with rechecks among and after them. docs/method.md describes them. */
#include "worker/trial_state.h"

#include "base/must.h"
#include "os/system.h"
#include "protocol/activity.h"
#include "result/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* ---- Bursts ---- */

/* Where a timer round each kernel costs the device time, warm kernels that are short enough for it to matter are timed
 * back to back. A burst is many passes under one timer. */

/* All zeros for a case that has no bursts. */
struct burst {
    int64_t passes;
    int64_t executions_per_pass;
    size_t graph; /* Or TB_ALL_GRAPHS. */
};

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
static bool passes_can_abut(const struct tb_thread_state *thread)
{
    for (size_t i = 0; i < thread->graph_count; i++)
        if (thread->graphs[i].follows_state)
            return false;
    return !thread->variant->timing.cold && thread->variant->prepare.count == 0;
}

/* For a thread whose wall time `outcome` holds, with the counters of a pass. */
static struct burst burst_plan(const struct tb_thread_state *thread, const struct tb_outcome *outcome)
{
    const struct tb_step *step = sole_execution(&thread->variant->steps);
    const int64_t launches = outcome->counters.launches;
    int64_t executions = 1;
    const double wall_ns = tb_samples_median(&outcome->wall_ns);
    if (!outcome->only_kernels || !step || !passes_can_abut(thread) || launches < 1 || launches > MAX_LAUNCHES ||
        tb_expr_whole(step->times, thread->live, &executions, NULL) != TB_OK || executions < 1 ||
        wall_ns > BURST_NS * (double)launches)
        return (struct burst){0};
    const int64_t most_passes = MAX_LAUNCHES / launches;
    return (struct burst){(int64_t)fmin(ceil(BURST_NS / wall_ns), (double)most_passes), executions, step->graph};
}

/* Follows a pass with timers on, whose time for each of `task_count` tasks is in `task_ns`. Runs the burst, and takes
 * from those times what the timers added. If the plan cannot run one, it clears `burst` and leaves them. */
static enum tb_status burst_correct(struct burst *burst, struct tb_plan *plan, double *task_ns, size_t task_count,
                                    struct tb_error *error)
{
    if (burst->passes == 0)
        return TB_OK;
    int64_t elapsed_ns = 0;
    enum tb_status status =
        tb_plan_time_burst(plan, burst->graph, burst->passes * burst->executions_per_pass, &elapsed_ns, error);
    if (status == TB_UNSUPPORTED)
        *burst = (struct burst){0};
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

/* ---- Sampling ---- */

enum {
    DEFAULT_MIN_SAMPLES = 5,
    FEW_PASSES = 3,
    DEFAULT_MAX_TIME_NS = 250 * 1000 * 1000,
    BRIEF_MAX_TIME_NS = DEFAULT_MAX_TIME_NS / 5,
    MAX_SAMPLES = 1 << 20,
    HOST_STEPS_SEEN = 8,
    /* Shares of `max_time`. Warming up takes at most a tenth; wall time and device time then each get at most half of
     * the rest. They get at least a twentieth or LEAST_NS, since a handful of quick samples in a row can agree by
     * chance. */
    WARM_UP_SHARE = 10,
    LEAST_SHARE = 20,
    LEAST_NS = 5 * 1000 * 1000,
    WARM_UP_WINDOW_NS = LEAST_NS / 2,
    /* Rechecks come among the timed passes too, if those are no longer than this. */
    SHORT_PASS_NS = 1000 * 1000,
    /* Beside a longer pass, restoring its outputs costs little, and so does a cold start or a hold-up. */
    LONG_PASS_NS = 20 * 1000 * 1000,
    LEAST_OUTPUT_TRIALS = 2,
    MOST_OUTPUT_TRIALS = 16
};

#define DEFAULT_PRECISION 0.01
#define SAME_TIME_WITHIN 0.05

struct sampler {
    struct tb_trial_state *state;
    struct tb_outcome *outcome;
    enum tb_restore_scope scope;
    struct burst burst;
    struct tb_profiler *profiler; /* Begins with the next pass's steps, if not NULL. */

    /* Each thread's readings before the latest pass's steps, and how long those took. */
    struct tb_counters counters[TB_MAX_THREADS];
    struct tb_timers timers[TB_MAX_THREADS];
    int64_t *tasks_before_ns[TB_MAX_THREADS];
    int64_t elapsed_ns[TB_MAX_THREADS];
    double *task_ns; /* The latest pass's, over all threads. */

    int64_t min_samples;
    double max_time_ns;
    double precision;
};

static enum tb_status read_settings(struct sampler *self, struct tb_error *error)
{
    const struct tb_timing_spec *timing = &self->state->variant->timing;
    const struct tb_scope *scope = self->state->threads[0]->start;
    self->min_samples = DEFAULT_MIN_SAMPLES;
    self->max_time_ns = self->state->trial.options.brief ? BRIEF_MAX_TIME_NS : DEFAULT_MAX_TIME_NS;
    self->precision = DEFAULT_PRECISION;
    enum tb_status status = tb_expr_whole(timing->min_samples, scope, &self->min_samples, error);
    if (status == TB_OK)
        status = tb_expr_real(timing->max_time, scope, &self->max_time_ns, error);
    if (status == TB_OK)
        status = tb_expr_real(timing->precision, scope, &self->precision, error);
    if (status == TB_OK && self->min_samples < 1)
        status = tb_error_set(error, TB_INVALID, "min_samples is %" PRId64 ", not 1 or more", self->min_samples);
    if (status == TB_OK && !(self->max_time_ns >= 0 && self->precision >= 0))
        status = tb_error_set(error, TB_INVALID, "max_time and precision cannot be negative");
    return tb_error_blame("timing", status, error);
}

static enum tb_status run_steps(void *context, size_t member, struct tb_error *error)
{
    struct sampler *self = context;
    struct tb_thread_state *thread = self->state->threads[member];
    thread->pass = TB_PASS_TIMED;
    enum tb_status status = tb_steps_run(thread, &thread->variant->prepare, error);
    if (thread->variant->timing.cold) {
        tb_thread_group_meet(self->state->group);
        if (status == TB_OK && member == 0)
            status = tb_device_flush_cache(thread->trial->device, error);
    }
    self->counters[member] = *tb_plan_counters(thread->plan);
    self->timers[member] = *tb_plan_timers(thread->plan);
    for (size_t i = 0; i < thread->variant->task_count; i++)
        self->tasks_before_ns[member][i] = tb_plan_task(thread->plan, i)->kernel_ns;
    thread->beyond_executing = false;
    if (status == TB_OK)
        status = tb_plan_set_trace(thread->plan, self->state->trace, (int)member, error);
    /* A failure here is reported when the profiler ends. */
    if (self->profiler && member == 0)
        tb_profiler_begin(self->profiler);

    const int64_t start_ns = tb_thread_group_meet(self->state->group);
    if (status == TB_OK)
        status = tb_steps_run(thread, &thread->variant->steps, error);
    self->elapsed_ns[member] = tb_clock_ns() - start_ns;
    tb_plan_set_trace(thread->plan, NULL, 0, NULL);
    return status;
}

/* Gives whether all is still well. */
static bool run_pass_as_it_is(struct sampler *self)
{
    struct tb_trial_state *state = self->state;
    if (state->status != TB_OK)
        return false;
    tb_activity_begin("a kernel or another step of a timed pass");
    state->status = tb_thread_group_run(state->group, run_steps, self, state->error);
    if (state->status != TB_UNSUPPORTED)
        tb_error_blame("in a timed pass", state->status, state->error);
    return state->status == TB_OK;
}

static bool run_pass(struct sampler *self)
{
    tb_trial_state_set_checking(self->state, TB_CHECKING_OFF);
    if (self->state->variant->timing.restore)
        tb_trial_state_restore(self->state, self->scope);
    return run_pass_as_it_is(self);
}

static int64_t wall_ns(const struct sampler *self)
{
    int64_t longest_ns = 0;
    for (size_t i = 0; i < self->state->thread_count; i++)
        longest_ns = TB_MAX(longest_ns, self->elapsed_ns[i]);
    return longest_ns;
}

/* Of the latest pass, over all threads. */
static struct tb_timers device_times(const struct sampler *self)
{
    struct tb_timers sum = {0};
    for (size_t i = 0; i < self->state->thread_count; i++) {
        const struct tb_timers *after = tb_plan_timers(self->state->threads[i]->plan);
        sum.kernel_ns += after->kernel_ns - self->timers[i].kernel_ns;
        sum.upload_ns += after->upload_ns - self->timers[i].upload_ns;
        sum.download_ns += after->download_ns - self->timers[i].download_ns;
    }
    return sum;
}

static void record_counters(const struct sampler *self)
{
    const struct tb_trial_state *state = self->state;
    const struct tb_counters sum = self->outcome->counters = tb_trial_state_counters(state, self->counters);
    self->outcome->only_kernels = state->thread_count == 1 && !state->threads[0]->beyond_executing &&
                                  sum.launches > 0 && sum.bytes_up == 0 && sum.bytes_down == 0 && sum.allocations == 0;
}

static void record_wall_time(struct sampler *self)
{
    tb_must_hold(tb_samples_add(&self->outcome->wall_ns, (double)wall_ns(self)));
}

static void record_device_times(struct sampler *self)
{
    struct tb_trial_state *state = self->state;
    struct tb_outcome *outcome = self->outcome;
    const struct tb_timers times = device_times(self);
    if (outcome->counters.bytes_up)
        tb_must_hold(tb_samples_add(&outcome->upload_ns, (double)times.upload_ns));
    if (outcome->counters.bytes_down)
        tb_must_hold(tb_samples_add(&outcome->download_ns, (double)times.download_ns));
    if (!outcome->counters.launches)
        return;

    for (size_t task = 0; task < outcome->task_count; task++) {
        self->task_ns[task] = 0;
        for (size_t i = 0; i < state->thread_count; i++)
            self->task_ns[task] +=
                (double)(tb_plan_task(state->threads[i]->plan, task)->kernel_ns - self->tasks_before_ns[i][task]);
    }
    state->status =
        burst_correct(&self->burst, state->threads[0]->plan, self->task_ns, outcome->task_count, state->error);
    double sum_ns = 0;
    for (size_t task = 0; task < outcome->task_count; task++) {
        sum_ns += self->task_ns[task];
        tb_must_hold(tb_samples_add(&outcome->tasks[task].kernel_ns, self->task_ns[task]));
    }
    tb_must_hold(tb_samples_add(&outcome->kernel_ns, sum_ns));
}

static bool believes_timer(const struct sampler *self)
{
    return !self->outcome->quality.calibration.failed;
}

/* Takes a pass, and gives its kernel time, or failing that, its wall time. */
static double try_scope(struct sampler *self, enum tb_restore_scope scope)
{
    struct tb_trial_state *state = self->state;
    tb_trial_state_restore(state, scope);
    for (size_t i = 0; state->status == TB_OK && i < state->thread_count; i++)
        state->status = tb_plan_rewrite_outputs(state->threads[i]->plan, state->error);
    run_pass_as_it_is(self);
    const int64_t kernel_ns = device_times(self).kernel_ns;
    return (double)(kernel_ns > 0 ? kernel_ns : wall_ns(self));
}

/* Leaves the outputs unrestored if a pass takes as long when they are already right. That keeps the caches as a pass
 * leaves them, and lets passes run back to back. */
static void choose_scope(struct sampler *self)
{
    struct tb_trial_state *state = self->state;
    if (!state->variant->timing.restore || wall_ns(self) > LONG_PASS_NS ||
        tb_trial_state_would_restore(state, TB_RESTORE_INPUTS) || !tb_trial_state_would_restore(state, TB_RESTORE_READ))
        return;
    const double step_ns = (double)TB_MAX(state->trial.info->timer_resolution_ns, 0);
    double unwritten_ns = INFINITY;
    double right_ns = INFINITY;
    tb_trial_state_set_timers(state, believes_timer(self));
    for (int trials = 1; self->scope == TB_RESTORE_READ && trials <= MOST_OUTPUT_TRIALS; trials++) {
        unwritten_ns = fmin(unwritten_ns, try_scope(self, TB_RESTORE_READ));
        right_ns = fmin(right_ns, try_scope(self, TB_RESTORE_INPUTS));
        if (trials >= LEAST_OUTPUT_TRIALS && fabs(unwritten_ns - right_ns) <= SAME_TIME_WITHIN * right_ns + step_ns)
            self->scope = TB_RESTORE_INPUTS;
    }
    tb_trial_state_set_timers(state, false);
}

/* Goes on, a window at a time, while passes are still getting quicker. A precision of 0 asks for all of the time. */
static void warm_up(struct sampler *self)
{
    if (!run_pass(self))
        return;
    /* After the checking pass, a long one has little left to warm, and is too dear to throw away. If it was cold all
     * the same, two more outvote it. */
    const double long_ns = self->min_samples >= FEW_PASSES ? LONG_PASS_NS : DEFAULT_MAX_TIME_NS;
    if ((double)wall_ns(self) > TB_MAX(self->max_time_ns / WARM_UP_SHARE, long_ns)) {
        record_wall_time(self);
        return;
    }
    const double left_ns = self->max_time_ns / WARM_UP_SHARE - (double)wall_ns(self);
    choose_scope(self);
    const double end_ns = (double)tb_clock_ns() + left_ns;
    double quickest_ns = INFINITY;
    for (bool quickening = true; quickening && (double)tb_clock_ns() < end_ns;) {
        const double before_ns = quickest_ns;
        const double window_end_ns = fmin((double)tb_clock_ns() + WARM_UP_WINDOW_NS, end_ns);
        quickest_ns = INFINITY;
        do {
            if (!run_pass(self))
                return;
            quickest_ns = fmin(quickest_ns, (double)wall_ns(self));
        } while ((double)tb_clock_ns() < window_end_ns);
        quickening = self->precision == 0 || quickest_ns * (1 + self->precision) < before_ns;
    }
}

/* Takes passes until `watched`, which `record` adds to, has settled or time is up. Where the wall time is the headline,
 * device times are only its breakdown, and get the least time, which one long pass fills. */
static void take_samples(struct sampler *self, void (*record)(struct sampler *), const struct tb_samples *watched)
{
    const double least_ns = fmin(self->max_time_ns / LEAST_SHARE, LEAST_NS);
    const bool is_breakdown = watched != &self->outcome->wall_ns && !self->outcome->only_kernels &&
                              self->state->variant->metric != TB_METRIC_KERNEL && self->precision > 0;
    const double most_ns = is_breakdown ? least_ns : self->max_time_ns * (WARM_UP_SHARE - 1) / WARM_UP_SHARE / 2;
    const int64_t min_samples =
        is_breakdown && tb_samples_median(&self->outcome->wall_ns) > LONG_PASS_NS ? 1 : self->min_samples;
    const int64_t start_ns = tb_clock_ns();
    for (size_t next_look = 0;;) {
        const double spent_ns = (double)(tb_clock_ns() - start_ns);
        const bool has_enough = (int64_t)watched->count >= min_samples;
        if (has_enough && (spent_ns >= most_ns || watched->count >= MAX_SAMPLES))
            break;
        if (has_enough && spent_ns >= least_ns && watched->count >= next_look) {
            if (tb_samples_settled(watched, self->precision))
                break;
            next_look = watched->count + watched->count / 4 + 1;
        }
        if (!run_pass(self))
            break;
        record(self);
    }
    /* Straight after the last pass, while the device is at its hottest and before it rests. */
    tb_gpu_monitor_read(self->state->trial.monitor, &self->outcome->quality.monitor);
}

/* Whether the samples fell short of what was asked. A precision of 0 asks only for all of the time. Fewer than six have
 * no interval, so their whole range stands in for it. */
static bool fell_short(const struct tb_samples *samples, double precision)
{
    if (precision == 0 || samples->count == 0 || tb_samples_settled(samples, precision))
        return false;
    const double median = tb_samples_median(samples);
    bool close = samples->count > 1;
    for (size_t i = 0; close && i < samples->count; i++)
        close = fabs(samples->values[i] - median) <= precision * median;
    return !close;
}

/* The clock's own step, or what reading it costs, whichever is more. */
static int64_t host_step_ns(void)
{
    int64_t least_ns = INT64_MAX;
    int64_t before_ns = tb_clock_ns();
    for (int steps = 0; steps < HOST_STEPS_SEEN;) {
        const int64_t now_ns = tb_clock_ns();
        if (now_ns > before_ns) {
            least_ns = TB_MIN(least_ns, now_ns - before_ns);
            steps++;
        }
        before_ns = now_ns;
    }
    return least_ns;
}

static void record_quality(const struct sampler *self)
{
    struct tb_timing_quality *quality = &self->outcome->quality;
    quality->unsettled_wall = fell_short(&self->outcome->wall_ns, self->precision);
    quality->unsettled_kernel = fell_short(&self->outcome->kernel_ns, self->precision);
    quality->host_step_ns = host_step_ns();
    for (size_t i = 0; i < self->state->thread_count; i++) {
        const struct tb_thread_state *thread = self->state->threads[i];
        for (size_t j = 0; j < thread->variant->array_count; j++) {
            const struct tb_array_state *array = &thread->arrays[j];
            const bool own = i == 0 || !array->spec->shared;
            if (own && tb_thread_state_pins(thread, array) && array->host && !tb_array_is_pinned(array->host))
                quality->unpinned_bytes += (int64_t)tb_array_segment(array->host).size_bytes;
        }
    }
}

/* Wall times, with timers off; then device times; then a trace, if one is wanted. */
static void sample(struct sampler *self)
{
    struct tb_trial_state *state = self->state;
    struct tb_outcome *outcome = self->outcome;
    const struct tb_counters *counters = &outcome->counters;
    int rechecks_owed = tb_recheck_count(state);
    warm_up(self);
    take_samples(self, record_wall_time, &outcome->wall_ns);
    if (state->status != TB_OK)
        return;
    record_counters(self);

    /* Half of the rechecks come here, if passes start from restored state anyway. The pass after a recheck has work to
     * do anew. */
    if (state->digest && state->variant->timing.restore && wall_ns(self) <= SHORT_PASS_NS) {
        tb_recheck(state, rechecks_owed / 2);
        rechecks_owed -= rechecks_owed / 2;
        run_pass(self);
    }
    if (state->status == TB_OK && believes_timer(self) &&
        (counters->launches || counters->bytes_up || counters->bytes_down)) {
        const struct tb_samples *copies = counters->bytes_up ? &outcome->upload_ns : &outcome->download_ns;
        if (!state->variant->timing.restore || !tb_trial_state_would_restore(state, self->scope))
            self->burst = burst_plan(state->threads[0], outcome);
        tb_trial_state_set_timers(state, true);
        take_samples(self, record_device_times, counters->launches ? &outcome->kernel_ns : copies);
    }
    record_quality(self);

    /* The first traced pass makes its queues and stamps as it goes, which would show as gaps, so the second is kept. */
    for (int pass = 1; state->trial.options.trace && pass <= 2; pass++) {
        tb_trial_state_begin_trace(state);
        run_pass(self);
        tb_trial_state_end_trace(state, pass == 2 ? &outcome->timeline : NULL);
    }
    tb_trial_state_set_timers(state, false);
    tb_recheck(state, rechecks_owed);
}

/* ---- A tuner's first look ---- */

enum { MOST_SCREENED_PASSES = 100, SCREENING_NS = 5 * 1000 * 1000 };

/* One slow pass may have been held up, or cold. Several in a row were not. */
static bool is_clearly_slower(const struct tb_samples *samples, double best_ns)
{
    const double factor = samples->count >= FEW_PASSES ? 1.1 : samples->count > 1 ? 1.5 : 3;
    bool slower = best_ns > 0 && samples->count > 0;
    for (size_t i = 0; slower && i < samples->count; i++)
        slower = samples->values[i] > factor * best_ns;
    return slower;
}

/* The checking pass was the warm-up, and each pass gives both its wall time and its device times. */
static void screen(struct sampler *self)
{
    const struct tb_trial_options *options = &self->state->trial.options;
    const struct tb_samples *wall = &self->outcome->wall_ns, *kernel = &self->outcome->kernel_ns;
    const int64_t end_ns = tb_clock_ns() + SCREENING_NS;
    tb_trial_state_set_timers(self->state, believes_timer(self));
    while (!is_clearly_slower(wall, options->best_wall_ns) && !is_clearly_slower(kernel, options->best_kernel_ns) &&
           (wall->count < DEFAULT_MIN_SAMPLES || (wall->count < MOST_SCREENED_PASSES && tb_clock_ns() < end_ns)) &&
           run_pass(self)) {
        record_counters(self);
        record_wall_time(self);
        if (believes_timer(self))
            record_device_times(self);
    }
}

/* ---- Passes for --explain, which give no samples ---- */

/* Longer passes are not repeated for energy or counters, so that explaining takes under two seconds. */
enum { LONGEST_EXPLAINED_NS = 200 * 1000 * 1000 };

struct power_reading {
    const struct tb_gpu_monitor *monitor;
    double watts;
    atomic_bool taken;
};

static void read_power(void *context)
{
    struct power_reading *reading = context;
    reading->watts = tb_gpu_monitor_watts(reading->monitor);
    reading->taken = true;
}

/* A reading takes a while, so another thread takes it while this one keeps the device busy. */
static void measure_energy(struct sampler *self)
{
    struct power_reading reading = {self->state->trial.monitor, .watts = NAN};
    struct tb_thread reader;
    const int cause = tb_thread_start(&reader, read_power, &reading);
    if (cause != 0) {
        self->state->status =
            tb_error_set(self->state->error, TB_NO_MEMORY, "cannot start a thread: %s", strerror(cause));
        return;
    }
    int64_t passes = 0, passes_ns = 0;
    for (; !reading.taken && run_pass(self); passes++)
        passes_ns += wall_ns(self);
    tb_thread_join(&reader);
    if (passes > 0)
        self->outcome->explanation.energy_j = reading.watts * (double)passes_ns / (double)passes / 1e9;
}

static void read_counters(struct sampler *self)
{
    enum { MOST_PASSES = 32 };
    struct tb_trial_state *state = self->state;
    state->status = tb_profiler_create(tb_device_describe(state->trial.device), &self->profiler, state->error);
    bool done = false;
    for (int pass = 0; !done && pass < MOST_PASSES && run_pass(self); pass++)
        state->status = tb_profiler_end(self->profiler, &done, state->error);
    if (state->status == TB_OK)
        state->status = tb_profiler_read(self->profiler, &self->outcome->explanation.metrics, state->error);
    tb_profiler_destroy(self->profiler);
    self->profiler = NULL;
}

/* The widest of the arrays' real types, taking those that have no arithmetic of their own as f32; or else i32. */
static enum tb_type arithmetic_type(const struct tb_thread_state *thread)
{
    const struct tb_device_info *device = thread->trial->info;
    enum tb_type widest = thread->variant->array_count ? TB_I32 : TB_F32;
    for (size_t i = 0; i < thread->variant->array_count; i++) {
        const enum tb_type type = thread->arrays[i].type;
        const bool own = (type == TB_F64 && device->fp64) || (type == TB_F16 && device->fp16);
        if (tb_type_is_float(type))
            widest = TB_MAX(widest, own ? type : TB_F32);
    }
    return widest;
}

/* Unless the device is lost, a part that has failed becomes a note, and the rest goes on. */
static void note_failure(struct sampler *self, const char *what)
{
    struct tb_trial_state *state = self->state;
    if (state->status == TB_OK || state->status == TB_DRIVER)
        return;
    struct tb_error note;
    tb_error_write(&note, "%s: %.*s", what, (int)strcspn(state->error->message, "\n"), state->error->message);
    state->status = tb_outcome_note(self->outcome, note.message, state->error);
}

static void explain(struct sampler *self)
{
    struct tb_trial_state *state = self->state;
    const struct tb_trial *trial = &state->trial;
    warm_up(self);
    if (state->status != TB_OK)
        return;
    record_counters(self);
    const bool has_counters = strcmp(trial->info->backend, "cuda") == 0 && self->outcome->counters.launches > 0;
    const bool repeats = wall_ns(self) <= LONGEST_EXPLAINED_NS;
    if (!repeats && (has_counters || trial->monitor))
        state->status = tb_outcome_note(
            self->outcome, "no counters or energy for a pass of over 0.2 s; try a smaller size", state->error);
    if (repeats && trial->monitor)
        measure_energy(self);
    /* Before the counters, in case CUPTI slows launches. */
    if (state->status == TB_OK) {
        state->status = tb_roofs_find(trial->device, arithmetic_type(state->threads[0]), self->outcome, state->error);
        note_failure(self, "a roof is missing");
    }
    if (state->status == TB_OK && repeats && has_counters) {
        read_counters(self);
        note_failure(self, "no hardware counters");
    }
}

/* ---- Starting ---- */

void tb_sample(struct tb_trial_state *state, struct tb_outcome *outcome)
{
    const struct tb_trial *trial = &state->trial;
    struct tb_arena arena = {0};
    struct sampler self = {state, outcome, TB_RESTORE_READ, .task_ns = TB_NEW(&arena, outcome->task_count, double)};
    for (size_t i = 0; i < state->thread_count; i++)
        self.tasks_before_ns[i] = TB_NEW(&arena, outcome->task_count, int64_t);
    state->status = read_settings(&self, state->error);
    /* Only a first round calibrates, since its verdict holds for the result's other rounds. */
    if (state->status == TB_OK && trial->options.check && outcome->counters.launches > 0)
        state->status = tb_calibrate(trial->device, trial->calibration, state->error);
    outcome->quality.calibration = *trial->calibration;
    (trial->options.explain ? explain : trial->options.screen ? screen : sample)(&self);
    tb_arena_release(&arena);
}
