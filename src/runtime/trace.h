/* A trace: an instant on a device's clock, and the commands that plans have run since. */
#ifndef TB_RUNTIME_TRACE_H
#define TB_RUNTIME_TRACE_H

#include "runtime/device.h"

/* Takes a reference for a plan on `device`. Undone by tb_trace_destroy. */
enum tb_status tb_trace_join(struct tb_trace *trace, const struct tb_device *device, struct tb_error *error);

/* Adds a finished command. `event` is complete but for `start_ns`, which `stamp` gives; its name is copied. */
enum tb_status tb_trace_add(struct tb_trace *trace, struct tb_trace_event event, struct tb_stamp *stamp,
                            struct tb_error *error);

#endif
