#include "expr/setting.h"

#include "expr/number.h"

#include <string.h>

struct tb_setting tb_setting_start(const struct tb_expr *expr, const struct tb_scope *scope, struct tb_error *error)
{
    static const struct tb_scope empty;
    return (struct tb_setting){.expr = expr, .scope = scope ? scope : &empty, .error = error};
}

enum tb_status tb_setting_check_depth(const struct tb_setting *setting, unsigned depth)
{
    if (depth <= TB_MAX_FORMULA_DEPTH)
        return TB_OK;
    tb_error_write(setting->error, "the nesting of arrays' inits is deeper than the limit of %d", TB_MAX_FORMULA_DEPTH);
    return tb_error_in_expr(setting->error, setting->expr);
}

enum tb_status tb_setting_enter(const struct tb_setting *reader, const struct tb_elements *elements,
                                struct tb_setting *inner)
{
    *inner = tb_setting_start(elements->formula, elements->formula_scope, reader->error);
    inner->formula_depth = reader->formula_depth + elements->formula->nesting + 1;
    return tb_setting_check_depth(reader, inner->formula_depth);
}

enum tb_status tb_budget_spend(struct tb_budget *budget, uint64_t operations, const struct tb_expr *expr,
                               struct tb_error *error)
{
    budget->spent += TB_MIN(operations, (uint64_t)TB_BUDGET_OPERATIONS + 1);
    if (!tb_budget_is_exhausted(budget))
        return TB_OK;
    tb_error_write(error, "too much work: what is evaluated before or after a case runs has a limit of %d operations",
                   TB_BUDGET_OPERATIONS);
    return tb_error_in_expr(error, expr);
}

static enum tb_status look_up(const struct tb_setting *setting, const char *name, bool *found, struct tb_value *value)
{
    const struct tb_scope *scope = setting->scope;
    *found = false;
    return scope->name ? scope->name(scope->context, name, found, value, setting->error) : TB_OK;
}

static enum tb_status refuse(const struct tb_setting *setting, const char *problem, const char *name)
{
    tb_error_write(setting->error, "%s %s", problem, tb_quote_briefly(name, strlen(name)).text);
    return tb_error_in_expr(setting->error, setting->expr);
}

enum tb_status tb_setting_name(const struct tb_setting *setting, const struct tb_node *node, struct tb_value *value)
{
    if (setting->index && tb_node_is_index(node)) {
        *value = tb_value_integer(*setting->index);
        return TB_OK;
    }
    bool found;
    enum tb_status status = look_up(setting, node->use.name, &found, value);
    if (status != TB_OK || found)
        return status;
    if (!node->operands)
        return refuse(setting, "unknown name", node->use.name);
    *value = node->operands->value;
    return TB_OK;
}

/* With a parameter called `half` that is a number, half(x) can still only mean the type. */
enum tb_status tb_setting_cast_type(const struct tb_setting *setting, const struct tb_node *node, enum tb_type *type)
{
    const struct tb_node *own_type = node->operands->next;
    struct tb_value value;
    bool found;
    enum tb_status status = look_up(setting, node->use.name, &found, &value);
    if (status != TB_OK && !own_type)
        return status;
    if (status == TB_OK && found && value.kind == TB_VALUE_TYPE) {
        *type = value.type;
        return TB_OK;
    }
    if (own_type) {
        *type = own_type->value.type;
        return TB_OK;
    }
    if (found)
        tb_error_write(setting->error, "\"%s\" is %s, not a type to cast to", node->use.name,
                       tb_value_show(value).text);
    else
        tb_error_unknown_function(setting->error, node->use.name);
    return tb_error_in_expr(setting->error, setting->expr);
}

enum tb_status tb_setting_size(const struct tb_setting *setting, const struct tb_node *node, struct tb_value *value)
{
    const struct tb_scope *scope = setting->scope;
    if (!scope->size)
        return refuse(setting, "no size is known here for the array", node->use.name);
    *value = tb_value_integer(0);
    return scope->size(scope->context, &node->use, &value->integer, setting->error);
}

enum tb_status tb_setting_elements(const struct tb_setting *setting, const struct tb_node *node,
                                   struct tb_elements *elements)
{
    const struct tb_scope *scope = setting->scope;
    *elements = (struct tb_elements){0};
    if (!scope->elements)
        return refuse(setting, "no elements are known here for the array", node->use.name);
    return scope->elements(scope->context, &node->use, elements, setting->error);
}

int64_t tb_setting_variable(const struct tb_setting *setting, unsigned distance)
{
    const struct tb_sum_variable *variable = setting->variables;
    while (distance-- > 0)
        variable = variable->outer;
    return variable->value;
}

enum tb_status tb_setting_random_index(const struct tb_setting *setting, int64_t *index)
{
    if (setting->index) {
        *index = *setting->index;
        return TB_OK;
    }
    struct tb_value value;
    bool found;
    enum tb_status status = look_up(setting, "i", &found, &value);
    *index = status == TB_OK && found && value.kind == TB_VALUE_INTEGER ? value.integer : 0;
    return status;
}
