/* `device.FIELD`, for the expressions that the supervisor evaluates. */
#ifndef TB_RUNNER_DEVICE_SCOPE_H
#define TB_RUNNER_DEVICE_SCOPE_H

#include "suite/selection.h"

/* Borrows the device. */
struct tb_scope tb_device_scope(const struct tb_device_info *device);

/* Evaluates one of an item's expressions in front of `outer`, on a budget of its own. A NULL `expr` leaves `*number`
 * alone. */
enum tb_status tb_item_evaluate(const struct tb_item *item, const struct tb_scope *outer, const struct tb_expr *expr,
                                double *number, struct tb_error *error);

#endif
