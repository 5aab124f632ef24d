/* Guard zones: a known pattern after an array's elements, which shows when a kernel writes past them. */
#ifndef TB_RUNTIME_GUARD_H
#define TB_RUNTIME_GUARD_H

#include "runtime/pool.h"

enum { TB_GUARD_BYTES = 4096 };

/* Enqueues the pattern from element `start` of the lane's buffer. Zones that overlap agree. */
enum tb_status tb_guard_write(struct tb_device_array *array, int lane, int64_t start, struct tb_error *error);
/* Waits, and gives TB_WRONG_RESULT if the zone written at `start` has changed. */
enum tb_status tb_guard_check(struct tb_device_array *array, int lane, int64_t start, struct tb_error *error);

#endif
