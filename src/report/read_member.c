#include "report/read_member.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tb_saved_refuse(struct tb_saved *saved, const struct tb_json_value *where, const char *format, ...)
{
    if (saved->status != TB_OK)
        return;
    struct tb_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    saved->status = tb_error_set(saved->error, TB_INVALID, "damaged report: %s:%u:%u: %s", saved->path,
                                 where->place.line, where->place.column, cause.message);
}

void *tb_saved_alloc(struct tb_saved *saved, size_t count, size_t item_bytes)
{
    void *items = tb_arena_alloc(saved->arena, count, item_bytes);
    if (!items && saved->status == TB_OK)
        saved->status = tb_error_no_memory(saved->error);
    return items;
}

const char *tb_saved_copy(struct tb_saved *saved, const char *text)
{
    size_t size_bytes = strlen(text) + 1;
    char *copy = tb_saved_alloc(saved, size_bytes, 1);
    return copy ? memcpy(copy, text, size_bytes) : "";
}

static const char *name_of(const struct tb_json_value *value)
{
    return value->key ? value->key : "this item";
}

bool tb_saved_is(struct tb_saved *saved, const struct tb_json_value *value, enum tb_json_kind kind)
{
    if (value->kind == kind || (value->kind == TB_JSON_INTEGER && kind == TB_JSON_REAL))
        return true;
    if (value->kind == TB_JSON_REAL && kind == TB_JSON_INTEGER)
        tb_saved_refuse(saved, value, "%s is %s, not a 64-bit integer", name_of(value), value->text);
    else
        tb_saved_refuse(saved, value, "%s is %s, not %s", name_of(value), tb_json_kind_name(value->kind),
                        tb_json_kind_name(kind));
    return false;
}

bool tb_saved_has(struct tb_saved *saved, const struct tb_json_value *object, const char *const *keys)
{
    while (*keys && tb_json_member(object, *keys))
        keys++;
    if (*keys)
        tb_saved_refuse(saved, object, "\"%s\" is missing", *keys);
    return !*keys;
}

const struct tb_json_value *tb_saved_member(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                                            enum tb_json_kind kind)
{
    const struct tb_json_value *member = tb_json_member(object, key);
    return member && tb_saved_is(saved, member, kind) ? member : NULL;
}

const struct tb_json_value *tb_saved_list(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                                          enum tb_json_kind item_kind)
{
    static const struct tb_json_value empty = {.kind = TB_JSON_LIST, .items = NULL, .count = 0};
    const struct tb_json_value *list = tb_saved_member(saved, object, key, TB_JSON_LIST);
    for (size_t i = 0; list && i < list->count; i++) {
        if (!tb_saved_is(saved, &list->items[i], item_kind))
            return &empty;
    }
    return list ? list : &empty;
}

const char *tb_saved_text(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                          const char *fallback)
{
    const struct tb_json_value *member = tb_saved_member(saved, object, key, TB_JSON_STRING);
    return member ? tb_saved_copy(saved, member->text) : fallback;
}

int64_t tb_saved_integer(struct tb_saved *saved, const struct tb_json_value *object, const char *key, int64_t fallback)
{
    const struct tb_json_value *member = tb_saved_member(saved, object, key, TB_JSON_INTEGER);
    return member ? member->integer : fallback;
}

bool tb_saved_flag(struct tb_saved *saved, const struct tb_json_value *object, const char *key)
{
    const struct tb_json_value *member = tb_saved_member(saved, object, key, TB_JSON_BOOLEAN);
    return member && member->integer;
}

double tb_saved_figure_of(struct tb_saved *saved, const struct tb_json_value *number)
{
    double figure = number->kind == TB_JSON_INTEGER ? (double)number->integer : number->real;
    if (figure < 0)
        tb_saved_refuse(saved, number, "%s is %s, but cannot be negative", name_of(number), number->text);
    return figure;
}

double tb_saved_figure(struct tb_saved *saved, const struct tb_json_value *object, const char *key)
{
    const struct tb_json_value *member = tb_saved_member(saved, object, key, TB_JSON_REAL);
    return member ? tb_saved_figure_of(saved, member) : NAN;
}

int tb_saved_word(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                  const char *(*word_at)(int index), int count)
{
    const struct tb_json_value *member = tb_saved_member(saved, object, key, TB_JSON_STRING);
    if (!member)
        return 0;
    for (int i = 0; i < count; i++) {
        if (strcmp(member->text, word_at(i)) == 0)
            return i;
    }
    tb_saved_refuse(saved, member, "unknown %s \"%s\"", key, member->text);
    return 0;
}

struct tb_value tb_saved_scalar(struct tb_saved *saved, const struct tb_json_value *value)
{
    if (value->kind == TB_JSON_INTEGER || value->kind == TB_JSON_BOOLEAN)
        return tb_value_integer(value->integer);
    if (value->kind == TB_JSON_REAL)
        return tb_value_real(value->real);
    if (value->kind != TB_JSON_NULL && tb_saved_is(saved, value, TB_JSON_STRING))
        return (struct tb_value){.kind = TB_VALUE_TEXT, .text = tb_saved_copy(saved, value->text)};
    return (struct tb_value){.kind = TB_VALUE_NULL};
}
