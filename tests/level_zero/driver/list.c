/* Command lists. One is open until it is closed, and may then be run again and again, but not twice at once. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

static ze_result_t list_create(ze_context_handle_t context, ze_device_handle_t device UNUSED,
                               const ze_command_list_desc_t *desc, ze_command_list_handle_t *handle)
{
    if (emu_outcome("zeCommandListCreate"))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    emu_require_type(desc, COMMAND_LIST_DESC);
    emu_require(desc->commandQueueGroupOrdinal == EMU_COMPUTE_ORDINAL, "a list is not for the compute group");
    struct emu_list *self = emu_create(EMU_LIST, sizeof *self, emu_find(context, EMU_CONTEXT));
    *handle = self->object.handle;
    return ZE_RESULT_SUCCESS;
}

static void empty(struct emu_list *self)
{
    emu_require(!self->running, "a list is reset or destroyed while it is running");
    for (size_t i = 0; i < self->count; i++)
        free(self->commands[i].launch.args);
    free(self->commands);
    self->commands = NULL;
    self->count = 0;
    self->closed = false;
}

static ze_result_t list_reset(ze_command_list_handle_t handle)
{
    if (emu_outcome("zeCommandListReset"))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    empty(emu_find(handle, EMU_LIST));
    return ZE_RESULT_SUCCESS;
}

static ze_result_t list_destroy(ze_command_list_handle_t handle)
{
    empty(emu_find(handle, EMU_LIST));
    emu_destroy(emu_find(handle, EMU_LIST));
    return emu_outcome("zeCommandListDestroy");
}

static ze_result_t list_close(ze_command_list_handle_t handle)
{
    struct emu_list *self = emu_find(handle, EMU_LIST);
    emu_require(!self->closed, "a list is closed twice");
    self->closed = true;
    return emu_outcome("zeCommandListClose");
}

static ze_result_t append(ze_command_list_handle_t handle, const struct emu_command *command, uint32_t wait_count)
{
    struct emu_list *self = emu_find(handle, EMU_LIST);
    emu_require(!self->closed, "a command is appended to a closed list");
    emu_require(wait_count == 0, "waiting for events is not emulated");
    self->commands = emu_allocated(tb_list_grow(self->commands, self->count, sizeof *command));
    self->commands[self->count++] = *command;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t append_barrier(ze_command_list_handle_t list, ze_event_handle_t event, uint32_t wait_count,
                                  ze_event_handle_t *waits UNUSED)
{
    if (emu_outcome("zeCommandListAppendBarrier"))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    return append(list, &(struct emu_command){.operation = EMU_BARRIER, .event = event}, wait_count);
}

static ze_result_t append_copy(ze_command_list_handle_t list, void *to, const void *from, size_t size_bytes,
                               ze_event_handle_t event, uint32_t wait_count, ze_event_handle_t *waits UNUSED)
{
    if (emu_outcome("zeCommandListAppendMemoryCopy"))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    emu_require(size_bytes > 0, "a copy is empty");
    emu_require((uintptr_t)to - (uintptr_t)from >= size_bytes && (uintptr_t)from - (uintptr_t)to >= size_bytes,
                "a copy overlaps itself");
    const struct emu_command command = {.operation = EMU_COPY,
                                        .event = event,
                                        .to = emu_locate(to, size_bytes),
                                        .from = emu_locate(from, size_bytes),
                                        .size_bytes = size_bytes};
    return append(list, &command, wait_count);
}

static ze_result_t append_fill(ze_command_list_handle_t list, void *to, const void *pattern, size_t pattern_bytes,
                               size_t size_bytes, ze_event_handle_t event, uint32_t wait_count,
                               ze_event_handle_t *waits UNUSED)
{
    if (emu_outcome("zeCommandListAppendMemoryFill"))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    emu_require(pattern_bytes > 0 && EMU_MAX_PATTERN_BYTES % pattern_bytes == 0, "a fill's pattern has a bad size");
    emu_require(size_bytes > 0 && size_bytes % pattern_bytes == 0, "a fill is not a whole number of patterns");
    struct emu_command command = {.operation = EMU_FILL,
                                  .event = event,
                                  .to = emu_locate(to, size_bytes),
                                  .size_bytes = size_bytes,
                                  .pattern_bytes = pattern_bytes};
    memcpy(command.pattern, pattern, pattern_bytes);
    return append(list, &command, wait_count);
}

static ze_result_t append_launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                                 const ze_group_count_t *groups, ze_event_handle_t event, uint32_t wait_count,
                                 ze_event_handle_t *waits UNUSED)
{
    if (emu_outcome("zeCommandListAppendLaunchKernel"))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    const struct emu_command command = {
        .operation = EMU_LAUNCH, .event = event, .launch = emu_launch_capture(kernel, groups)};
    return append(list, &command, wait_count);
}

EMU_TABLE(CommandList, command_list)
{
    table->pfnCreate = list_create;
    table->pfnDestroy = list_destroy;
    table->pfnReset = list_reset;
    table->pfnClose = list_close;
    table->pfnAppendBarrier = append_barrier;
    table->pfnAppendMemoryCopy = append_copy;
    table->pfnAppendMemoryFill = append_fill;
    table->pfnAppendLaunchKernel = append_launch;
    return ZE_RESULT_SUCCESS;
}
