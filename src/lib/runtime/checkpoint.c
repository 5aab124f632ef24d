/* Saving a plan's arrays as they are first written, and restoring them. */
#include "lib/runtime/plan.h"

#include "lib/runtime/digest.h"

#include <string.h>

enum { COPY_GRAIN_BYTES = 4 << 20, LEAST_DOWNLOAD_BYTES = 1 << 20, HOST_COPY_SHARE = 64 };

/* ---- One copy ---- */

static int64_t length_of(const struct tb_copy *copy)
{
    if (!copy->host)
        return copy->array->length;
    return *copy->host ? (*copy->host)->length : 0;
}

struct host_transfer {
    char *to;
    const char *from;
};

static enum tb_status copy_piece(void *context, size_t worker, int64_t first, int64_t count, struct tb_error *error)
{
    (void)worker;
    (void)error;
    const struct host_transfer *transfer = context;
    memcpy(transfer->to + first, transfer->from + first, (size_t)count);
    return TB_OK;
}

enum direction { SAVE, LOAD };

/* Moves elements between the copy and where it is saved, and waits. */
static void transfer(struct tb_copy *copy, enum direction direction, int64_t first, int64_t count)
{
    const struct tb_device_array *array = copy->array;
    struct tb_queues *queues = &array->pool->queues;
    if (count <= 0 || queues->status != TB_OK)
        return;
    const size_t size_bytes = (size_t)(count * array->element_bytes);
    char *own_host = copy->host ? tb_array_at(*copy->host, first) : NULL;
    char *saved_host = copy->saved_on_host ? tb_array_at(copy->saved_on_host, first) : NULL;
    const struct tb_span own = copy->host ? (struct tb_span){0} : tb_device_array_span(array, 0, first, count);
    const struct tb_span saved = {copy->saved_on_device, (size_t)(first * array->element_bytes), size_bytes};
    const bool saves = direction == SAVE;
    struct host_transfer hosts = {saves ? saved_host : own_host, saves ? own_host : saved_host};
    const struct tb_span to = saves ? saved : own, from = saves ? own : saved;
    if (hosts.to && hosts.from)
        queues->status = tb_parallel_for((int64_t)size_bytes, COPY_GRAIN_BYTES, copy_piece, &hosts, &queues->error);
    else if (hosts.to)
        tb_queues_download(queues, 0, from, hosts.to, TB_FOR_HARNESS);
    else if (hosts.from)
        tb_queues_upload(queues, 0, to, hosts.from, TB_FOR_HARNESS);
    else
        tb_queues_copy(queues, from, to, TB_FOR_HARNESS);
    tb_queues_wait(queues);
}

/* Whether to keep a host copy on the device. What the host writes stays in its caches, from which a GPU reads a large
 * upload a tenth more slowly, or worse. But a small round trip took half as long again after a download. */
static bool is_restored_by_download(const struct tb_copy *copy, int64_t changing_count)
{
    const struct tb_device_info *info = &copy->array->pool->queues.device->info;
    return changing_count * copy->array->element_bytes >= LEAST_DOWNLOAD_BYTES && *copy->host &&
           tb_array_is_pinned(*copy->host) && strcmp(info->type, "cpu") != 0 &&
           length_of(copy) * copy->array->element_bytes <= info->memory_bytes / HOST_COPY_SHARE;
}

/* The device is used while a second copy of the whole plan would still leave a third of it free. */
static void make_room(struct tb_copy *copy, bool tries_device)
{
    struct tb_queues *queues = &copy->array->pool->queues;
    copy->saved_length = length_of(copy);
    const int64_t size_bytes = tb_round_up(TB_MAX(copy->saved_length * copy->array->element_bytes, 1), 4);
    enum tb_status status = TB_NO_MEMORY;
    if (tries_device && tb_pool_needed_bytes(copy->array->pool) <= queues->device->info.memory_bytes / 3)
        status = tb_queues_new_buffer(queues, (size_t)size_bytes, false, &copy->saved_on_device, &queues->error);
    if (status == TB_NO_MEMORY)
        status = tb_array_create(copy->array->type, copy->saved_length, NULL, &copy->saved_on_host, &queues->error);
    queues->status = tb_error_blame("keeping a copy to restore", status, &queues->error);
}

/* Saves the copy if these are the first elements to change. False if that failed. */
static bool make_dirty(struct tb_copy *copy, int64_t first, int64_t count)
{
    struct tb_queues *queues = &copy->array->pool->queues;
    copy->overwritten |=
        !copy->read && count >= TB_MAX(length_of(copy), copy->host ? 0 : copy->array->checkpoint_length);
    if (copy->state == TB_UNSAVED && (copy->overwritten || !copy->written)) {
        copy->state = copy->overwritten ? TB_NEVER_NEEDED : TB_SAVED_UNWRITTEN;
    } else if (copy->state == TB_UNSAVED) {
        make_room(copy, !copy->host || is_restored_by_download(copy, count));
        transfer(copy, SAVE, 0, copy->saved_length);
        copy->state = TB_SAVED;
    }
    if (tb_device_array_blame(copy->array, queues->status, &queues->error) != TB_OK) {
        tb_copy_forget(copy);
        return false;
    }
    copy->dirty_first = tb_copy_is_dirty(copy) ? TB_MIN(copy->dirty_first, first) : first;
    copy->dirty_end = TB_MAX(copy->dirty_end, first + count);
    return true;
}

void tb_copy_use(struct tb_copy *copy, unsigned access, int64_t first, int64_t count)
{
    if (!copy || count <= 0 || copy->array->pool->queues.status != TB_OK)
        return;
    copy->read |= access & TB_READS && !copy->overwritten;
    copy->upload_stays |= (access & TB_BEFORE_UPLOAD) != 0;
    const bool tracked = copy->array->pool->checkpoint.set;
    if (!(access & TB_WRITES) || (tracked && !make_dirty(copy, first, count)))
        return;
    copy->modified |= !tracked;
    copy->altered |= !(access & TB_BY_KERNEL);
    copy->written = true;
    copy->has_digest = false;
}

void tb_copy_use_all(struct tb_copy *copy, unsigned access)
{
    tb_copy_use(copy, access, 0, length_of(copy));
}

void tb_copy_forget(struct tb_copy *copy)
{
    if (copy->saved_on_device)
        copy->array->pool->queues.backend->memory->buffer_destroy(copy->saved_on_device);
    tb_array_destroy(copy->saved_on_host);
    copy->saved_on_device = NULL;
    copy->saved_on_host = NULL;
    copy->state = TB_UNSAVED;
    copy->dirty_first = copy->dirty_end = 0;
    copy->altered = false;
}

uint64_t tb_copy_digest(struct tb_copy *copy)
{
    struct tb_queues *queues = &copy->array->pool->queues;
    if (copy->has_digest || queues->status != TB_OK)
        return copy->digest;
    const int64_t length = length_of(copy);
    copy->digest = copy->host ? 0 : tb_device_array_digest(copy->array, 0, length);
    if (copy->host && length > 0)
        queues->status =
            tb_digest_add(&copy->digest, 0, (*copy->host)->data, length * copy->array->element_bytes, &queues->error);
    copy->has_digest = queues->status == TB_OK;
    return copy->digest;
}

static enum tb_status load(struct tb_copy *copy, struct tb_error *error)
{
    struct tb_device_array *array = copy->array;
    const int64_t end = TB_MIN(copy->dirty_end, TB_MIN(copy->saved_length, length_of(copy)));
    if (copy->state == TB_SAVED)
        transfer(copy, LOAD, copy->dirty_first, end - copy->dirty_first);
    else if (!copy->host && array->memory[0].buffer)
        tb_device_array_poison(array, 0, 0, array->length);
    const enum tb_status status = tb_queues_finish(&array->pool->queues, error);
    if (status != TB_OK)
        return tb_device_array_blame(array, status, error);
    copy->written = copy->state == TB_SAVED;
    copy->has_digest = false;
    copy->dirty_first = copy->dirty_end = 0;
    return TB_OK;
}

static bool must_load(const struct tb_copy *copy, enum tb_restore_scope scope)
{
    if (!tb_copy_is_dirty(copy) || copy->state == TB_NEVER_NEEDED)
        return false;
    if (scope == TB_RESTORE_ALL)
        return true;
    return copy->read && copy->altered && (copy->state == TB_SAVED || scope == TB_RESTORE_READ);
}

/* ---- The plan ---- */

enum { COPIES = 3 };

/* The copies of all arrays, in turn; NULL after the last. */
static struct tb_copy *copy_at(struct tb_plan *plan, size_t index)
{
    const size_t array = index / COPIES;
    if (array == plan->graph->array_count)
        return NULL;
    struct tb_copy *const copies[COPIES] = {&plan->pool.arrays[array].copy, &plan->arrays[array].host_copy,
                                            &plan->arrays[array].spill_copy};
    return copies[index % COPIES];
}

void tb_plan_checkpoint(struct tb_plan *plan)
{
    struct tb_pool *pool = &plan->pool;
    pool->checkpoint = (struct tb_checkpoint){.set = true, .taken = pool->taken, .counters = pool->queues.counters};
    for (size_t i = 0; i < plan->graph->array_count; i++) {
        pool->arrays[i].watched = false;
        pool->arrays[i].checkpoint_length = pool->arrays[i].length;
        pool->arrays[i].checkpoint_capacity = pool->arrays[i].capacity;
        plan->arrays[i].checkpoint_uploaded = plan->arrays[i].uploaded;
        plan->arrays[i].checkpoint_spilled = plan->arrays[i].spilled;
    }
    struct tb_copy *copy;
    for (size_t i = 0; (copy = copy_at(plan, i)); i++) {
        copy->modified |= tb_copy_is_dirty(copy);
        tb_copy_forget(copy);
        copy->upload_stays = copy->overwritten = copy->read = false;
    }
}

static enum tb_status restore_size(struct tb_device_array *array, struct tb_error *error)
{
    const int64_t length = array->checkpoint_length;
    if (array->split || (array->length == length && array->capacity == array->checkpoint_capacity))
        return TB_OK;
    enum tb_status status = TB_OK;
    if (!array->memory[0].buffer)
        array->capacity = array->checkpoint_capacity;
    else if (array->capacity != array->checkpoint_capacity)
        status = tb_device_array_move(array, array->checkpoint_capacity, TB_MIN(array->length, length), error);
    if (status != TB_OK)
        return status;
    array->length = length;
    tb_pool_note_change(array);
    return TB_OK;
}

/* All but the contents and the counters. */
static enum tb_status restore_memory(struct tb_plan *plan, struct tb_error *error)
{
    struct tb_pool *pool = &plan->pool;
    if (!pool->checkpoint.taken && pool->taken)
        tb_plan_drop_memory(plan);
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < plan->graph->array_count; i++) {
        struct tb_plan_array *state = &plan->arrays[i];
        pool->version += state->uploaded != state->checkpoint_uploaded;
        state->uploaded = state->checkpoint_uploaded;
        state->spilled = state->checkpoint_spilled;
        status = state->spilled ? tb_batches_make_spill(plan, i, error) : restore_size(&pool->arrays[i], error);
    }
    return status == TB_OK && pool->checkpoint.taken ? tb_pool_take_unchecked(pool, error) : status;
}

enum tb_status tb_plan_restore(struct tb_plan *plan, enum tb_restore_scope scope, struct tb_error *error)
{
    struct tb_pool *pool = &plan->pool;
    if (!pool->checkpoint.set)
        return tb_error_set(error, TB_INVALID, "the plan has no checkpoint, or freed memory that it could not save");
    enum tb_status status = restore_memory(plan, error);
    struct tb_copy *copy;
    for (size_t i = 0; status == TB_OK && (copy = copy_at(plan, i)); i++) {
        if (must_load(copy, scope))
            status = load(copy, error);
        copy->overwritten = copy->read = false;
    }
    pool->queues.counters = pool->checkpoint.counters;
    tb_pool_settle(pool);
    return status;
}

bool tb_plan_would_restore(struct tb_plan *plan, enum tb_restore_scope scope)
{
    const struct tb_copy *copy;
    for (size_t i = 0; (copy = copy_at(plan, i)); i++)
        if (must_load(copy, scope))
            return true;
    return false;
}

enum tb_status tb_plan_rewrite_outputs(struct tb_plan *plan, struct tb_error *error)
{
    struct tb_queues *queues = &plan->pool.queues;
    for (size_t i = 0; queues->status == TB_OK && i < plan->graph->array_count; i++) {
        struct tb_copy *copy = &plan->pool.arrays[i].copy;
        if (copy->state != TB_SAVED_UNWRITTEN || !copy->array->memory[0].buffer)
            continue;
        if (!copy->saved_on_device && !copy->saved_on_host)
            make_room(copy, true);
        const int64_t count = TB_MIN(copy->saved_length, copy->array->length);
        transfer(copy, SAVE, 0, count);
        transfer(copy, LOAD, 0, count);
    }
    return tb_queues_finish(queues, error);
}

enum tb_status tb_plan_use_host(struct tb_plan *plan, size_t array, bool overwrite, struct tb_error *error)
{
    const enum tb_status status = tb_plan_check_host(plan, array, error);
    if (status != TB_OK)
        return status;
    tb_copy_use_all(&plan->arrays[array].host_copy, overwrite ? TB_WRITES : TB_READS);
    return tb_queues_finish(&plan->pool.queues, error);
}

enum tb_status tb_plan_digest(struct tb_plan *plan, uint64_t *digest, struct tb_error *error)
{
    struct tb_copy *copy;
    *digest = 0;
    for (size_t i = 0; i < plan->pool.array_count; i++)
        tb_watch_last_look(&plan->pool.arrays[i]);
    for (size_t i = 0; (copy = copy_at(plan, i)); i++) {
        const bool exists = copy->host ? *copy->host != NULL : copy->array->memory[0].buffer != NULL;
        const uint64_t contents = exists && (copy->modified || tb_copy_is_dirty(copy)) ? tb_copy_digest(copy) : 0;
        *digest = tb_digest_mix(tb_digest_mix(*digest, (uint64_t)copy->array->length), contents);
    }
    return tb_queues_finish(&plan->pool.queues, error);
}
