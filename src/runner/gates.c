#include "runner/gates.h"

#include "base/device_fields.h"
#include "report/units.h"
#include "runner/device_scope.h"

#include <string.h>

/* One gate, as one variant has it. */
struct hearing {
    struct tb_job *jobs;
    size_t count;
    struct tb_job *holder;
    struct tb_text times_read;
};

struct time_name {
    const struct tb_variant *variant;
    enum tb_metric metric;
};

/* Reads "VARIANT.wall" or "VARIANT.kernel"; without a variant it is the holder's own. */
static bool read_time_name(const struct tb_item *holder, const char *name, struct time_name *time)
{
    const char *dot = strrchr(name, '.');
    const char *clock = dot ? dot + 1 : name;
    time->metric = tb_equal_ignoring_case(clock, "kernel") ? TB_METRIC_KERNEL : TB_METRIC_WALL;
    time->variant = dot ? NULL : holder->variant;
    for (size_t i = 0; dot && i < holder->test_case->variant_count; i++) {
        const struct tb_variant *variant = &holder->test_case->variants[i];
        size_t length = (size_t)(dot - name);
        if (variant->name && strncmp(variant->name, name, length) == 0 && !variant->name[length])
            time->variant = variant;
    }
    return time->variant && tb_equal_ignoring_case(clock, tb_metric_name(time->metric));
}

/* NULL if that variant was not run. */
static struct tb_job *job_of(const struct hearing *hearing, const struct tb_variant *variant)
{
    for (size_t i = 0; i < hearing->count; i++) {
        if (hearing->jobs[i].item->variant == variant && hearing->jobs[i].rounds_done > 0)
            return &hearing->jobs[i];
    }
    return NULL;
}

/* A missing time is TB_UNAVAILABLE, which no expression gives of itself. */
static enum tb_status look_up(void *context, const char *name, bool *found, struct tb_value *value,
                              struct tb_error *error)
{
    struct hearing *hearing = context;
    struct time_name time;
    if (!read_time_name(hearing->holder->item, name, &time)) {
        *found = tb_device_lookup(hearing->holder->record.device, name, value);
        return TB_OK;
    }
    const struct tb_job *job = job_of(hearing, time.variant);
    const struct tb_summary *times = NULL;
    if (job)
        times = time.metric == TB_METRIC_KERNEL ? job->record.kernel_ns : job->record.wall_ns;
    if (!times) {
        tb_text_release(&hearing->times_read);
        tb_text_printf(&hearing->times_read, "%s was not measured", name);
        return tb_error_set(error, TB_UNAVAILABLE, "no time");
    }
    tb_text_printf(&hearing->times_read, "%s%s = %s", hearing->times_read.length ? ", " : "", name,
                   tb_figure_time(times->median, &(struct tb_style){0}).text);
    *found = true;
    *value = tb_value_real(times->median);
    return TB_OK;
}

static struct tb_job *find_subject(const struct hearing *hearing, const struct tb_expr *gate)
{
    struct tb_job *subject = NULL;
    size_t count;
    const struct tb_use *uses = tb_expr_uses(gate, &count);
    for (size_t i = 0; i < count; i++) {
        struct time_name time;
        if (uses[i].kind == TB_USE_NAME && read_time_name(hearing->holder->item, uses[i].name, &time))
            subject = job_of(hearing, time.variant);
    }
    return subject ? subject : hearing->holder;
}

/* Where the gate's verdict belongs in the record's list, or NULL if it is there already. */
static struct tb_gate_record **place_for(struct tb_record *record, const char *text)
{
    struct tb_gate_record **place = &record->gates;
    for (; *place; place = &(*place)->next) {
        if (strcmp((*place)->text, text) == 0)
            return NULL;
    }
    return place;
}

static bool judge(struct hearing *hearing, const struct tb_expr *gate, struct tb_job *subject, struct tb_arena *arena)
{
    struct tb_gate_record **place = place_for(&subject->record, tb_expr_text(gate));
    if (!place)
        return true;
    struct tb_scope scope = {.context = hearing, .name = look_up};
    struct tb_error message;
    double truth = 0;
    enum tb_status status = tb_item_evaluate(hearing->holder->item, &scope, gate, &truth, &message);
    struct tb_gate_record *verdict = *place = tb_arena_alloc(arena, 1, sizeof *verdict);
    const char *detail = hearing->times_read.data;
    if (!verdict || hearing->times_read.failed || (detail && !(verdict->detail = tb_arena_string(arena, detail))))
        return false;
    verdict->text = tb_expr_text(gate);
    if (status != TB_OK || subject->record.status == TB_RESULT_SKIP)
        verdict->verdict = TB_GATE_NOT_JUDGED;
    else
        verdict->verdict = truth != 0 ? TB_GATE_HELD : TB_GATE_FAILED;

    if (verdict->verdict == TB_GATE_FAILED) {
        tb_error_write(&message, "gate \"%s\" is false%s%s", verdict->text, detail ? ": " : "", detail ? detail : "");
        return tb_job_mark(subject, TB_RESULT_FAIL, message.message, arena);
    }
    if (status == TB_OK || status == TB_UNAVAILABLE || subject->record.status == TB_RESULT_SKIP)
        return true;
    tb_error_prefix(&message, "gate");
    return tb_job_mark(subject, TB_RESULT_ERROR, message.message, arena);
}

/* Judges either the gates that are about the holder, or those that are about others. */
static bool judge_held(struct hearing *hearing, bool own, struct tb_arena *arena)
{
    const struct tb_variant *variant = hearing->holder->item->variant;
    bool judged = true;
    for (size_t i = 0; judged && hearing->holder->rounds_done > 0 && i < variant->gate_count; i++) {
        struct tb_job *subject = find_subject(hearing, variant->gates[i].expr);
        if ((subject == hearing->holder) == own)
            judged = judge(hearing, variant->gates[i].expr, subject, arena);
        tb_text_release(&hearing->times_read);
    }
    return judged;
}

bool tb_gates_judge(struct tb_job *jobs, size_t count, struct tb_arena *arena)
{
    /* Every variant inherits the case's gates, and each is judged once. Its subject goes first, so that `let` names
     * mean what they do in that variant. */
    bool judged = true;
    for (size_t i = 0; judged && i < count; i++)
        judged = judge_held(&(struct hearing){jobs, count, .holder = &jobs[i]}, true, arena);
    for (size_t i = 0; judged && i < count; i++)
        judged = judge_held(&(struct hearing){jobs, count, .holder = &jobs[i]}, false, arena);
    return judged;
}
