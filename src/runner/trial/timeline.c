#include "runner/trial/timeline.h"

#include <string.h>

/* About 11 MB of JSON. A viewer struggles with a run of many such results. */
enum { MOST_EVENTS = 100000 };

/* The variant's own copy of a task's name, which outlives the trace. */
static const char *lasting_name(const struct tb_variant *variant, const char *name)
{
    for (size_t i = 0; name && i < variant->task_count; i++) {
        if (strcmp(variant->tasks[i].name, name) == 0)
            return variant->tasks[i].name;
    }
    return NULL;
}

enum tb_status tb_timeline_read(const struct tb_trace *trace, const struct tb_variant *variant,
                                struct tb_timeline *timeline, struct tb_error *error)
{
    size_t count = 0;
    int64_t first_ns = INT64_MAX;
    for (const struct tb_trace_event *event; (event = tb_trace_event_at(trace, count)); count++)
        first_ns = TB_MIN(first_ns, event->start_ns);
    const size_t kept = TB_MIN(count, (size_t)MOST_EVENTS);
    struct tb_trace_event *events = tb_zeroed(kept, sizeof *events);
    if (!events)
        return tb_error_no_memory(error);
    for (size_t i = 0; i < kept; i++) {
        events[i] = *tb_trace_event_at(trace, i);
        events[i].task = lasting_name(variant, events[i].task);
        events[i].start_ns -= first_ns;
    }
    *timeline = (struct tb_timeline){
        .taken = true, .unreplayed = variant->plan.replay, .events = events, .count = kept, .left_out = count - kept};
    return TB_OK;
}
