#include "runner/device_scope.h"

#include "base/device_fields.h"

static enum tb_status look_up(void *context, const char *name, bool *found, struct tb_value *value,
                              struct tb_error *error)
{
    (void)error;
    *found = tb_device_lookup(context, name, value);
    return TB_OK;
}

struct tb_scope tb_device_scope(const struct tb_device_info *device)
{
    return (struct tb_scope){.context = (void *)device, .name = look_up};
}

enum tb_status tb_item_evaluate(const struct tb_item *item, const struct tb_scope *outer, const struct tb_expr *expr,
                                double *number, struct tb_error *error)
{
    if (!expr)
        return TB_OK;
    struct tb_bindings *bindings = NULL;
    struct tb_scope bounded = *outer;
    bounded.budget = &(struct tb_budget){0};
    enum tb_status status = tb_item_bind(item, &bounded, &bindings, error);
    if (status != TB_OK)
        return status;
    status = tb_expr_real(expr, tb_bindings_scope(bindings), number, error);
    tb_bindings_destroy(bindings);
    return status;
}
