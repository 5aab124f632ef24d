/* The plain forms, and what can be asked of any form. */
#include "suite/forms.h"

#include <math.h>
#include <stdlib.h>

const struct tb_form tb_text_form = {.summary = "text", .scalars = TB_KIND(STRING)};

const struct tb_form tb_name_form = {
    .summary = "text",
    .read = tb_read_name,
    .scalars = TB_KIND(STRING),
    .size_bytes = sizeof(const char *),
};

const struct tb_form tb_lines_form = {
    .summary = "text or a list of lines",
    .read = tb_read_lines,
    .scalars = TB_KIND(STRING),
    .items = &tb_text_form,
};

const struct tb_word tb_flag_words[] = {{"true", true}, {"false", false}, {0}};

const struct tb_form tb_flag_form = {
    .summary = "true or false",
    .read = tb_read_word_flag,
    .scalars = TB_FLAG_KINDS,
    .words = tb_flag_words,
};

const struct tb_form tb_expr_form = {
    .summary = "an expression",
    .read = tb_read_expr,
    .scalars = TB_EXPR_KINDS,
    .size_bytes = sizeof(const struct tb_expr *),
};

const struct tb_form tb_size_form = {
    .summary = "an expression",
    .read = tb_read_expr,
    .scalars = TB_EXPR_KINDS,
    .bounds = &(const struct tb_bounds){"a whole number, 0 or more", true, 0, INFINITY},
    .size_bytes = sizeof(const struct tb_expr *),
};

const struct tb_form tb_type_form = {
    .summary = "a type",
    .read = tb_read_expr,
    .scalars = TB_KIND(STRING),
    .is_type = true,
    .per_point = true,
};

static const struct tb_form data_path_form = {
    .summary = "a file's path",
    .read = tb_read_data_path,
    .scalars = TB_KIND(STRING),
};

static const struct tb_key contents_keys[] = {
    {"file", &data_path_form, offsetof(struct tb_contents_spec, path), .required = true,
     .help = "A NumPy `.npy` file, or any other as raw little-endian elements."},
    {0},
};

const struct tb_form tb_contents_form = {
    .name = "contents",
    .summary = "an expression, a list of values or {\"file\": PATH}",
    .read = tb_read_contents,
    .scalars = TB_EXPR_KINDS,
    .items = &tb_expr_form,
    .keys = contents_keys,
};

const struct tb_key *tb_form_key(const struct tb_form *form, const char *name)
{
    for (; form; form = form->base) {
        for (const struct tb_key *key = form->keys; key->name; key++) {
            if (tb_equal_ignoring_case(key->name, name))
                return key;
        }
    }
    return NULL;
}

static void add_forms(struct tb_form_list *list, const struct tb_form *form)
{
    if (!form || list->count == TB_COUNT(list->items))
        return;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == form)
            return;
    }
    if (form->name)
        list->items[list->count++] = form;
    for (const struct tb_key *key = form->keys; key && key->name; key++)
        add_forms(list, key->form);
    for (size_t i = 0; i < form->choice_count; i++)
        add_forms(list, &form->choices[i]);
    add_forms(list, form->base);
    add_forms(list, form->members);
    add_forms(list, form->items);
}

void tb_form_list_all(struct tb_form_list *list)
{
    list->count = 0;
    add_forms(list, &tb_suite_form);
}

static bool is_within(const struct tb_bounds *bounds, struct tb_value value)
{
    if (value.kind != TB_VALUE_INTEGER && value.kind != TB_VALUE_REAL)
        return false;
    double number = value.kind == TB_VALUE_REAL ? value.real : (double)value.integer;
    bool whole = isfinite(number) && number == floor(number);
    return number >= bounds->low && number <= bounds->high && (whole || !bounds->whole);
}

enum tb_status tb_form_check_value(const struct tb_form *form, const struct tb_expr *expr, const struct tb_scope *scope,
                                   struct tb_error *error)
{
    struct tb_value value;
    if (tb_expr_evaluate(expr, scope, &value, NULL) != TB_OK)
        return TB_OK;
    if (form->is_type ? value.kind == TB_VALUE_TYPE : is_within(form->bounds, value))
        return TB_OK;
    struct tb_text text = {0};
    tb_value_append(&text, value);
    char *shown = tb_text_take(&text);
    if (!shown)
        return tb_error_no_memory(error);
    tb_error_write(error, "\"%s\" is %s, but must be %s", tb_expr_text(expr), shown,
                   form->is_type ? "a type" : form->bounds->summary);
    free(shown);
    return TB_INVALID;
}
