/* Finding devices and opening them. */
#include "backends/level_zero/objects.h"

#include <stdlib.h>

enum { MAX_DRIVERS = 16, MAX_DEVICES_A_DRIVER = 256 };

/* The loader starts its drivers once in a process, so there is one answer, which is kept until the process ends. */
static struct {
    pthread_once_t once;
    enum tb_status status;
    struct tb_error error;
    struct tb_device_list list;
    struct tb_arena devices;
} known = {.once = PTHREAD_ONCE_INIT};

static enum tb_status list_driver(ze_driver_handle_t driver, struct tb_error *error)
{
    ze_device_handle_t handles[MAX_DEVICES_A_DRIVER];
    /* Count first: Intel's driver 22.43 does not lower a count that is too high. */
    uint32_t count = 0;
    enum tb_status status = TB_ZE(error, DeviceGet, driver, &count, NULL);
    count = TB_MIN(count, (uint32_t)MAX_DEVICES_A_DRIVER);
    if (status == TB_OK && count > 0)
        status = TB_ZE(error, DeviceGet, driver, &count, handles);
    for (uint32_t i = 0; status == TB_OK && i < count; i++) {
        struct tb_ze_device *device = tb_arena_alloc(&known.devices, 1, sizeof *device);
        if (!device)
            return tb_error_no_memory(error);
        *device = (struct tb_ze_device){.driver = driver, .handle = handles[i]};
        status = tb_ze_describe(device, &known.list, error);
    }
    return status;
}

static enum tb_status list_all(struct tb_error *error)
{
    ze_driver_handle_t drivers[MAX_DRIVERS];
    uint32_t count = TB_COUNT(drivers);
    enum tb_status status = tb_ze_start(drivers, &count, error);
    if (status != TB_OK)
        return status;

    /* A driver that fails must not hide another's devices: its error counts only if there are none. It lists all of
     * its own or none, since a short list would pass for the whole. */
    status = tb_error_set(error, TB_UNAVAILABLE, "no Level Zero device can run SPIR-V kernels: it takes an Intel GPU");
    for (uint32_t i = 0; i < count; i++) {
        const size_t before = known.list.count;
        const enum tb_status listed = list_driver(drivers[i], error);
        if (listed == TB_NO_MEMORY)
            return listed;
        if (listed != TB_OK)
            known.list.count = before;
    }
    for (size_t i = 0; i < known.list.count; i++) {
        struct tb_ze_device *device = known.list.entries[i].handle;
        device->info = &known.list.entries[i].info;
    }
    return known.list.count > 0 ? TB_OK : status;
}

static void find_known(void)
{
    known.status = list_all(&known.error);
}

enum tb_status tb_ze_discover(struct tb_device_list *found, struct tb_error *error)
{
    pthread_once(&known.once, find_known);
    if (known.status != TB_OK)
        return tb_error_set(error, known.status, "%s", known.error.message);
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < known.list.count; i++)
        status = tb_device_list_add(found, &known.list.entries[i].info, known.list.entries[i].handle, error);
    return status;
}

enum tb_status tb_ze_open(void *handle, struct tb_context **context, struct tb_error *error)
{
    struct tb_ze_context *self = malloc(sizeof *self);
    if (!self)
        return tb_error_no_memory(error);
    *self = (struct tb_ze_context){.device = handle, .stamp_lock = PTHREAD_MUTEX_INITIALIZER};
    const ze_context_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    enum tb_status status = TB_ZE(error, ContextCreate, self->device->driver, &desc, &self->handle);
    if (status != TB_OK) {
        free(self);
        return status;
    }
    *context = (struct tb_context *)self;
    return TB_OK;
}

void tb_ze_close(struct tb_context *context)
{
    struct tb_ze_context *self = (struct tb_ze_context *)context;
    tb_ze_stamp_pools_destroy(self);
    tb_ze.ContextDestroy(self->handle);
    pthread_mutex_destroy(&self->stamp_lock);
    free(self);
}
