#include "runtime/halo.h"

#include "base/type.h"

#include <stdlib.h>
#include <string.h>

static bool may_write(const struct tb_task *task, size_t array)
{
    for (size_t i = 0; i < task->spec->options.arg_count; i++) {
        const bool taken = task->args[i].kind == TB_ARG_ARRAY && task->args[i].payload == array;
        if (taken && !(task->signature && task->signature->params[i].read_only))
            return true;
    }
    return false;
}

bool tb_halo_is_watched(const struct tb_plan *plan, size_t array)
{
    if (!plan->pool.checking || !plan->pool.arrays[array].split || tb_batches_halo(plan, array) == 0)
        return false;
    for (size_t i = 0; i < plan->graph->task_count; i++)
        if (may_write(&plan->tasks[i], array))
            return true;
    return false;
}

static bool is_poison(enum tb_type type, const char *elements, size_t size_bytes)
{
    const size_t element_bytes = tb_type_size_bytes(type);
    uint64_t poison;
    tb_type_fill_poison(type, &poison, 1);
    for (size_t at = 0; at < size_bytes; at += element_bytes)
        if (memcmp(elements + at, &poison, element_bytes) != 0)
            return false;
    return true;
}

enum tb_status tb_halo_check(struct tb_device_array *array, int lane, struct tb_span span, const void *before,
                             struct tb_error *error)
{
    struct tb_lanes *lanes = &array->pool->lanes;
    char *now = tb_zeroed(span.size_bytes, 1);
    if (!now)
        return tb_error_no_memory(error);
    enum tb_status status = tb_lanes_download(lanes, lane, span, now, TB_FOR_HARNESS, error);
    status = tb_lanes_finish(lanes, status, error);
    if (status == TB_OK &&
        !(before ? memcmp(now, before, span.size_bytes) == 0 : is_poison(array->type, now, span.size_bytes)))
        status = tb_error_set(error, TB_WRONG_RESULT,
                              "a kernel wrote array \"%s\", which has a halo and so may only be read in batches; "
                              "write to another array, or drop the halo",
                              array->name);
    free(now);
    return status;
}
