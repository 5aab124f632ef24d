/* Catching a task that writes a split array with a halo. What a batch then reads beside its own elements depends on
 * which batches ran before it, so the results would differ from one batch size to the next. */
#ifndef TB_RUNTIME_HALO_H
#define TB_RUNTIME_HALO_H

#include "runtime/plan.h"

/* Whether the plan is checking, and the array has a halo, and some kernel takes it through a pointer that could write.
 * That is no fault in itself: many kernels leave `const` out. */
bool tb_halo_is_watched(const struct tb_plan *plan, size_t array);

/* Waits for the lanes. TB_WRONG_RESULT unless the span holds `before`, or poison if that is NULL. */
enum tb_status tb_halo_check(struct tb_device_array *array, int lane, struct tb_span span, const void *before,
                             struct tb_error *error);

#endif
