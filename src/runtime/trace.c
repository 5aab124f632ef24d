#include "runtime/trace.h"

#include <stdlib.h>

struct tb_trace {
    atomic_int references;
    struct tb_device *device;

    pthread_mutex_t lock; /* Guards the rest. */
    struct tb_stamp *origin;
    struct tb_trace_event *events;
    size_t event_count;
    struct tb_arena names;
};

/* Only a command can be stamped, so time starts with the smallest there is. */
static enum tb_status stamp_origin(struct tb_trace *trace, struct tb_queue *queue, struct tb_error *error)
{
    const struct tb_backend *backend = trace->device->backend;
    const uint32_t word = 0;
    struct tb_span span = {.size_bytes = sizeof word};
    enum tb_status status = backend->buffer_create(queue, sizeof word, false, &span.buffer, error);
    if (status != TB_OK)
        return status;
    status = backend->upload(queue, &span, &word, trace->origin, error);
    const enum tb_status waited = backend->wait(queue, status == TB_OK ? error : NULL);
    backend->buffer_destroy(span.buffer);
    return status == TB_OK ? waited : status;
}

static enum tb_status start_clock(struct tb_trace *trace, struct tb_error *error)
{
    const struct tb_backend *backend = trace->device->backend;
    struct tb_queue *queue = NULL;
    enum tb_status status = backend->stamp_create(trace->device->context, &trace->origin, error);
    if (status == TB_OK)
        status = backend->queue_create(trace->device->context, TB_QUEUE_TRACED, &queue, error);
    if (status != TB_OK)
        return status;
    status = stamp_origin(trace, queue, error);
    backend->queue_destroy(queue);
    return status;
}

enum tb_status tb_trace_create(struct tb_device *device, struct tb_trace **trace, struct tb_error *error)
{
    struct tb_trace *self = calloc(1, sizeof *self);
    if (!self)
        return tb_error_no_memory(error);
    atomic_init(&self->references, 1);
    pthread_mutex_init(&self->lock, NULL);
    tb_retain(&device->references);
    self->device = device;
    enum tb_status status = start_clock(self, error);
    if (status == TB_OK)
        *trace = self;
    else
        tb_trace_destroy(self);
    return status;
}

void tb_trace_destroy(struct tb_trace *trace)
{
    if (!trace || !tb_drop(&trace->references))
        return;
    if (trace->origin)
        trace->device->backend->stamp_destroy(trace->origin);
    tb_device_close(trace->device);
    pthread_mutex_destroy(&trace->lock);
    tb_arena_release(&trace->names);
    free(trace->events);
    free(trace);
}

const struct tb_trace_event *tb_trace_event_at(const struct tb_trace *trace, size_t index)
{
    return index < trace->event_count ? &trace->events[index] : NULL;
}

enum tb_status tb_trace_join(struct tb_trace *trace, const struct tb_device *device, struct tb_error *error)
{
    if (device != trace->device)
        return tb_error_set(error, TB_INVALID, "the trace and the plan do not come from one tb_device_open");
    tb_retain(&trace->references);
    return TB_OK;
}

static enum tb_status append(struct tb_trace *trace, struct tb_trace_event event, struct tb_error *error)
{
    struct tb_trace_event *events = tb_list_grow(trace->events, trace->event_count, sizeof *events);
    if (!events)
        return tb_error_no_memory(error);
    trace->events = events;
    if (event.task) {
        event.task = tb_arena_string(&trace->names, event.task);
        if (!event.task)
            return tb_error_no_memory(error);
    }
    events[trace->event_count++] = event;
    return TB_OK;
}

enum tb_status tb_trace_add(struct tb_trace *trace, struct tb_trace_event event, struct tb_stamp *stamp,
                            struct tb_error *error)
{
    pthread_mutex_lock(&trace->lock);
    enum tb_status status = trace->device->backend->stamp_since(stamp, trace->origin, &event.start_ns, error);
    if (status == TB_OK)
        status = append(trace, event, error);
    pthread_mutex_unlock(&trace->lock);
    return status;
}
