/* In-order queues and recordings, made of command lists.
 *
 * Level Zero only starts commands in order, so a barrier goes between each two, across lists too. Commands gather in
 * an open list, which a flush submits. Every submission has a fence, which also makes its writes visible to the host.
 */
#include "backends/level_zero/objects.h"

#include <stdlib.h>

/* A list cannot be added to once it is submitted. When this many are running, the next waits for the oldest. */
enum { RING_SIZE = 8 };

enum list_state { LIST_IDLE, LIST_OPEN, LIST_RUNNING };

/* Also a recording. */
struct list {
    ze_command_list_handle_t commands;
    ze_fence_handle_t fence;
    bool fence_used; /* It needs a reset before the next submission. */
    enum list_state state;
    struct list *earlier_replay;
};

struct queue {
    const struct tb_ze_context *context;
    ze_command_queue_handle_t handle;
    struct list ring[RING_SIZE]; /* Each is made at its first use. */
    size_t current;
    struct list *recording;     /* Takes the commands instead of the ring, if not NULL. */
    struct list *latest_replay; /* Of those that have not been waited on. */
    bool busy;                  /* A command may not have finished. */
};

static void list_release(struct list *list)
{
    if (list->fence)
        tb_ze.FenceDestroy(list->fence);
    if (list->commands)
        tb_ze.CommandListDestroy(list->commands);
    *list = (struct list){0};
}

static enum tb_status list_init(const struct queue *queue, struct list *list, struct tb_error *error)
{
    const struct tb_ze_device *device = queue->context->device;
    const ze_command_list_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                         .commandQueueGroupOrdinal = device->compute_ordinal};
    const ze_fence_desc_t fence_desc = {.stype = ZE_STRUCTURE_TYPE_FENCE_DESC};
    enum tb_status status =
        TB_ZE(error, CommandListCreate, queue->context->handle, device->handle, &desc, &list->commands);
    if (status == TB_OK)
        status = TB_ZE(error, FenceCreate, queue->handle, &fence_desc, &list->fence);
    if (status != TB_OK)
        list_release(list);
    return status;
}

static enum tb_status list_submit(struct queue *queue, struct list *list, struct tb_error *error)
{
    enum tb_status status = list->fence_used ? TB_ZE(error, FenceReset, list->fence) : TB_OK;
    list->fence_used = true;
    if (status == TB_OK)
        status = TB_ZE(error, CommandQueueExecuteCommandLists, queue->handle, 1, &list->commands, list->fence);
    if (status == TB_OK)
        list->state = LIST_RUNNING;
    return status;
}

static enum tb_status list_await(struct list *list, struct tb_error *error)
{
    list->state = LIST_IDLE;
    return TB_ZE(error, FenceHostSynchronize, list->fence, UINT64_MAX);
}

/* Waits for a list of the ring, if it is running, and empties it. That cannot be left until it is next used: the
 * driver keeps pageable memory pinned for as long as a list names it, and the caller may now free that memory. */
static enum tb_status list_recycle(struct list *list, struct tb_error *error)
{
    if (list->state != LIST_RUNNING)
        return TB_OK;
    enum tb_status status = list_await(list, error);
    if (status == TB_OK)
        status = TB_ZE(error, CommandListReset, list->commands);
    if (status != TB_OK)
        list_release(list);
    return status;
}

enum tb_status tb_ze_queue_create(struct tb_context *context, enum tb_queue_kind kind, struct tb_queue **queue,
                                  struct tb_error *error)
{
    (void)kind; /* It is the event that takes timestamps. */
    struct tb_ze_context *owner = (struct tb_ze_context *)context;
    struct queue *self = tb_zeroed(1, sizeof *self);
    if (!self)
        return tb_error_no_memory(error);
    self->context = owner;
    /* Queues overlap only if they are on different engines. */
    const ze_command_queue_desc_t desc = {
        .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
        .ordinal = owner->device->compute_ordinal,
        .index = atomic_fetch_add(&owner->queues_made, 1) % owner->device->engine_count,
        .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
    };
    enum tb_status status =
        TB_ZE(error, CommandQueueCreate, owner->handle, owner->device->handle, &desc, &self->handle);
    if (status != TB_OK) {
        free(self);
        return status;
    }
    *queue = (struct tb_queue *)self;
    return TB_OK;
}

void tb_ze_queue_destroy(struct tb_queue *queue)
{
    struct queue *self = (struct queue *)queue;
    for (size_t i = 0; i < RING_SIZE; i++)
        list_release(&self->ring[i]);
    tb_ze.CommandQueueDestroy(self->handle);
    free(self);
}

const struct tb_ze_context *tb_ze_queue_context(const struct tb_queue *queue)
{
    return ((const struct queue *)queue)->context;
}

enum tb_status tb_ze_queue_next(struct tb_queue *queue, ze_command_list_handle_t *list, struct tb_error *error)
{
    struct queue *self = (struct queue *)queue;
    struct list *next = self->recording ? self->recording : &self->ring[self->current];
    enum tb_status status = next->commands ? list_recycle(next, error) : list_init(self, next, error);
    if (status != TB_OK)
        return status;
    next->state = LIST_OPEN;
    *list = next->commands;
    /* Even a recording's first command needs a barrier: what will precede a replay is not known. */
    if (self->busy || self->recording)
        return TB_ZE(error, CommandListAppendBarrier, next->commands, NULL, 0, NULL);
    self->busy = true;
    return TB_OK;
}

enum tb_status tb_ze_flush(struct tb_queue *queue, struct tb_error *error)
{
    struct queue *self = (struct queue *)queue;
    struct list *list = &self->ring[self->current];
    if (list->state != LIST_OPEN)
        return TB_OK;
    enum tb_status status = TB_ZE(error, CommandListClose, list->commands);
    if (status == TB_OK)
        status = list_submit(self, list, error);
    if (status != TB_OK)
        list_release(list);
    self->current = (self->current + 1) % RING_SIZE;
    return status;
}

static enum tb_status first_failure(enum tb_status earlier, enum tb_status later)
{
    return earlier != TB_OK ? earlier : later;
}

/* It goes on after a failure, since the caller is about to free what the other lists use. */
enum tb_status tb_ze_wait(struct tb_queue *queue, struct tb_error *error)
{
    struct queue *self = (struct queue *)queue;
    enum tb_status status = tb_ze_flush(queue, error);
    /* Oldest first, so that emptying a list overlaps the running of the next. */
    for (size_t i = 0; i < RING_SIZE; i++) {
        struct list *list = &self->ring[(self->current + i) % RING_SIZE];
        status = first_failure(status, list_recycle(list, status == TB_OK ? error : NULL));
    }
    for (struct list *replay = self->latest_replay; replay; replay = replay->earlier_replay)
        status = first_failure(status, list_await(replay, status == TB_OK ? error : NULL));
    self->latest_replay = NULL;
    self->current = 0;
    self->busy = false;
    return status;
}

enum tb_status tb_ze_record_begin(struct tb_queue *queue, struct tb_error *error)
{
    struct queue *self = (struct queue *)queue;
    struct list *list = tb_zeroed(1, sizeof *list);
    if (!list)
        return tb_error_no_memory(error);
    enum tb_status status = list_init(self, list, error);
    if (status == TB_OK)
        self->recording = list;
    else
        free(list);
    return status;
}

enum tb_status tb_ze_record_end(struct tb_queue *queue, struct tb_recording **recording, struct tb_error *error)
{
    struct queue *self = (struct queue *)queue;
    struct list *list = self->recording;
    self->recording = NULL;
    enum tb_status status = TB_ZE(error, CommandListClose, list->commands);
    if (status == TB_OK)
        *recording = (struct tb_recording *)list;
    else
        tb_ze_recording_destroy((struct tb_recording *)list);
    return status;
}

enum tb_status tb_ze_replay(struct tb_queue *queue, struct tb_recording *recording, struct tb_error *error)
{
    struct queue *self = (struct queue *)queue;
    struct list *list = (struct list *)recording;
    enum tb_status status = tb_ze_flush(queue, error);
    if (status == TB_OK)
        status = list_submit(self, list, error);
    if (status != TB_OK)
        return status;
    list->earlier_replay = self->latest_replay;
    self->latest_replay = list;
    self->busy = true;
    return TB_OK;
}

void tb_ze_recording_destroy(struct tb_recording *recording)
{
    list_release((struct list *)recording);
    free(recording);
}
