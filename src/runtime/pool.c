#include "runtime/pool.h"

#include "runtime/guard.h"

#include <stdlib.h>

enum tb_status tb_pool_init(struct tb_pool *pool, struct tb_device *device, size_t array_count, bool grow_in_place,
                            struct tb_error *error)
{
    *pool = (struct tb_pool){.limit_bytes = INT64_MAX, .grow_in_place = grow_in_place, .version = 1};
    tb_lanes_init(&pool->lanes, device);
    if (grow_in_place && !device->backend->buffer_grow)
        return tb_error_set(error, TB_UNSUPPORTED, "the %s backend cannot grow memory in place", device->backend->name);
    pool->arrays = tb_zeroed(array_count, sizeof *pool->arrays);
    if (!pool->arrays)
        return tb_error_no_memory(error);
    pool->array_count = array_count;
    return TB_OK;
}

void tb_pool_set_array(struct tb_pool *pool, size_t index, const char *name, enum tb_type type, int64_t length,
                       bool header)
{
    pool->arrays[index] = (struct tb_device_array){
        .pool = pool,
        .name = name,
        .type = type,
        .element_bytes = (int64_t)tb_type_size_bytes(type),
        .header = header,
        .lead_bytes = header ? (int64_t)sizeof(struct tb_array_header) : 0,
        .first_length = length,
        .length = length,
        .capacity = length,
        .buffer_count = 1,
    };
}

void tb_pool_release(struct tb_pool *pool)
{
    for (size_t i = 0; i < pool->array_count; i++) {
        tb_pool_drop_buffers(&pool->arrays[i]);
        free(pool->arrays[i].guard_pattern);
    }
    free(pool->arrays);
    tb_lanes_release(&pool->lanes);
}

static int64_t payload_bytes(const struct tb_device_array *array)
{
    return array->capacity * array->element_bytes * array->buffer_count;
}

int64_t tb_pool_needed_bytes(const struct tb_pool *pool)
{
    int64_t total_bytes = pool->scalar_bytes;
    for (size_t i = 0; i < pool->array_count && total_bytes < INT64_MAX / 2; i++)
        total_bytes += payload_bytes(&pool->arrays[i]) + (pool->arrays[i].header ? pool->arrays[i].lead_bytes : 0);
    return total_bytes;
}

enum tb_status tb_pool_check_limit(const struct tb_pool *pool, int64_t more_bytes, struct tb_error *error)
{
    int64_t needed_bytes = tb_pool_needed_bytes(pool) + more_bytes;
    if (needed_bytes <= pool->limit_bytes)
        return TB_OK;
    return tb_error_set(error, TB_MEMORY_LIMIT,
                        "the plan would hold %" PRId64 " bytes, over its memory limit of %" PRId64, needed_bytes,
                        pool->limit_bytes);
}

int64_t tb_pool_buffer_bytes(const struct tb_device_array *array, int64_t capacity)
{
    int64_t size_bytes = array->lead_bytes + capacity * array->element_bytes;
    if (array->pool->checking)
        size_bytes += TB_GUARD_BYTES;
    return tb_round_up(TB_MAX(size_bytes, 1), 4);
}

enum tb_status tb_pool_new_buffer(struct tb_device_array *array, int64_t capacity, struct tb_buffer **buffer,
                                  struct tb_error *error)
{
    struct tb_pool *pool = array->pool;
    struct tb_lanes *lanes = &pool->lanes;
    const int64_t size_bytes = tb_pool_buffer_bytes(array, capacity);
    if (size_bytes > lanes->device->info.max_alloc_bytes)
        return tb_error_set(error, TB_NO_MEMORY,
                            "%" PRId64 " bytes are more than the device's largest allocation, %" PRId64, size_bytes,
                            lanes->device->info.max_alloc_bytes);
    struct tb_span whole = {.size_bytes = (size_t)size_bytes};
    enum tb_status status = tb_lanes_new_buffer(lanes, whole.size_bytes, pool->grow_in_place, &whole.buffer, error);
    if (status != TB_OK)
        return tb_error_within(error, status, "allocating %" PRId64 " bytes", size_bytes);
    if (pool->checking)
        status = tb_lanes_finish(lanes, tb_lanes_poison(lanes, 0, whole, array->type, error), error);
    if (status != TB_OK) {
        lanes->backend->buffer_destroy(whole.buffer);
        return status;
    }
    lanes->counters.allocations++;
    *buffer = whole.buffer;
    return TB_OK;
}

void tb_pool_drop_buffers(struct tb_device_array *array)
{
    for (int i = 0; i < TB_MAX_LANES; i++) {
        if (array->buffers[i])
            array->pool->lanes.backend->buffer_destroy(array->buffers[i]);
        array->buffers[i] = NULL;
    }
}

void tb_pool_settle(struct tb_pool *pool)
{
    struct tb_counters *counters = &pool->lanes.counters;
    counters->device_bytes = 0;
    for (size_t i = 0; i < pool->array_count; i++)
        if (pool->arrays[i].buffers[0])
            counters->device_bytes += payload_bytes(&pool->arrays[i]);
    counters->peak_device_bytes = TB_MAX(counters->peak_device_bytes, counters->device_bytes);
}

void tb_pool_note_change(struct tb_device_array *array)
{
    array->marked = false;
    array->pool->version++;
    tb_pool_settle(array->pool);
}

static enum tb_status take_buffers(struct tb_device_array *array, struct tb_error *error)
{
    enum tb_status status = TB_OK;
    for (int i = 0; status == TB_OK && i < array->buffer_count; i++)
        status = tb_pool_new_buffer(array, array->capacity, &array->buffers[i], error);
    if (status != TB_OK)
        tb_pool_drop_buffers(array);
    array->marked = false;
    return tb_device_array_blame(array, status, error);
}

enum tb_status tb_pool_take_unchecked(struct tb_pool *pool, struct tb_error *error)
{
    if (pool->taken)
        return TB_OK;
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < pool->array_count; i++)
        if (!pool->arrays[i].buffers[0])
            status = take_buffers(&pool->arrays[i], error);
    pool->taken = status == TB_OK;
    pool->version++;
    return status;
}

enum tb_status tb_pool_take(struct tb_pool *pool, struct tb_error *error)
{
    if (pool->taken)
        return TB_OK;
    enum tb_status status = tb_pool_check_limit(pool, 0, error);
    if (status == TB_OK)
        status = tb_pool_take_unchecked(pool, error);
    tb_pool_settle(pool);
    return status;
}

void tb_pool_give_back(struct tb_pool *pool)
{
    for (struct tb_device_array *array = pool->arrays; array < pool->arrays + pool->array_count; array++) {
        tb_pool_drop_buffers(array);
        if (!array->split)
            array->length = array->capacity = array->first_length;
    }
    pool->taken = false;
    pool->version++;
    tb_pool_settle(pool);
}

enum tb_status tb_device_array_check_whole(const struct tb_device_array *array, struct tb_error *error)
{
    if (!array->split)
        return TB_OK;
    return tb_error_set(error, TB_INVALID, "it is split into batches, so it has no whole device copy");
}

enum tb_status tb_device_array_blame(const struct tb_device_array *array, enum tb_status status, struct tb_error *error)
{
    return status == TB_OK || !array->name ? status : tb_error_within(error, status, "array \"%s\"", array->name);
}
