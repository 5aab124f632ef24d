/* The `assert` and `save` steps. */
#include "runner/trial/steps.h"

#include <stdlib.h>
#include <string.h>

static bool value_of(const struct tb_use *use, const struct tb_scope *scope, struct tb_value *value)
{
    bool found = false;
    if (use->kind == TB_USE_NAME)
        return scope->name(scope->context, use->name, &found, value, NULL) == TB_OK && found;
    *value = tb_value_integer(0);
    return (use->kind == TB_USE_LENGTH || use->kind == TB_USE_CAPACITY) &&
           scope->size(scope->context, use, &value->integer, NULL) == TB_OK;
}

static bool is_repeat(const struct tb_use *uses, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (uses[i].kind == uses[index].kind && strcmp(uses[i].name, uses[index].name) == 0)
            return true;
    return false;
}

/* Lists what the names in a false assertion were, which is usually the whole explanation. */
static void append_values(struct tb_text *text, const struct tb_expr *expr, const struct tb_scope *scope)
{
    enum { MOST_SHOWN = 12 };
    size_t count = 0;
    const struct tb_use *uses = tb_expr_uses(expr, &count);
    int shown = 0;
    for (size_t i = 0; i < count && shown < MOST_SHOWN; i++) {
        struct tb_value value;
        if (!value_of(&uses[i], scope, &value) || is_repeat(uses, i))
            continue;
        tb_text_append(text, shown++ ? ", " : ", with ");
        if (uses[i].kind == TB_USE_NAME)
            tb_text_printf(text, "%s = ", uses[i].name);
        else
            tb_text_printf(text, "%s(%s) = ", uses[i].kind == TB_USE_LENGTH ? "length" : "capacity", uses[i].name);
        tb_value_append(text, value);
    }
}

enum tb_status tb_step_assert(struct tb_actor *actor, const struct tb_step *step, struct tb_error *error)
{
    bool holds = false;
    enum tb_status status = tb_expr_truth(step->condition, actor->live, &holds, error);
    if (status != TB_OK)
        return status;
    actor->checks++;
    if (holds)
        return TB_OK;
    struct tb_text values = {0};
    append_values(&values, step->condition, actor->live);
    tb_error_write(error, "\"%s\" is false%s", tb_expr_text(step->condition), values.data ? values.data : "");
    tb_text_release(&values);
    return TB_WRONG_RESULT;
}

enum tb_status tb_step_save(struct tb_actor *actor, const struct tb_step *step, struct tb_error *error)
{
    /* Threads would write one file over each other, so without a `when` to choose among them it is the first's. */
    if (actor->thread != 0 && !step->when)
        return TB_OK;
    struct tb_elements elements;
    enum tb_status status = tb_actor_current(actor, &actor->arrays[step->array], &elements, error);
    if (status == TB_OK && elements.fetch)
        status = elements.fetch(elements.fetch_context, 0, elements.length, &elements.data, error);
    return status == TB_OK ? tb_data_file_save(step->path, elements.type, elements.data, elements.length, error)
                           : status;
}
