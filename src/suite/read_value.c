/* Reading by the tables: objects, lists, and the plain values. */
#include "suite/names.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

/* Defaults and variants multiply what a file says. No file within the size limit has this many values without them. */
enum { MAX_VALUES = 10000000, BYTES_AS_ONE_VALUE = 16 };

enum tb_status tb_reader_count_values(struct tb_reader *reader, size_t count, struct tb_place place)
{
    reader->value_count += count;
    if (reader->value_count <= MAX_VALUES)
        return TB_OK;
    return tb_reader_refuse(reader, place,
                            "with defaults and variants applied, the suite passes the limit of %d values", MAX_VALUES);
}

enum tb_status tb_read_value(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                             void *target)
{
    enum tb_status status = tb_reader_count_values(reader, 1, json->place);
    return status == TB_OK && form->read ? form->read(reader, form, json, target) : status;
}

enum tb_status tb_read_each(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *items, size_t *count)
{
    const struct tb_form *part = json->kind == TB_JSON_OBJECT ? form->members : form->items;
    bool lone = json->kind != TB_JSON_OBJECT && json->kind != TB_JSON_LIST;
    const struct tb_json_value *parts = lone ? json : json->items;
    size_t part_count = lone ? 1 : json->count;
    char *targets = tb_arena_alloc(&reader->suite->arena, part_count, part->size_bytes);
    if (!targets)
        return tb_error_no_memory(reader->error);
    memcpy(items, &targets, sizeof targets);
    *count = 0;
    for (size_t i = 0; i < part_count; i++) {
        if (parts[i].kind == TB_JSON_NULL)
            continue;
        enum tb_status status = tb_read_value(reader, part, &parts[i], targets + *count * part->size_bytes);
        if (status != TB_OK) {
            if (!lone)
                tb_reader_within_item(reader, part, &parts[i], i);
            return status;
        }
        ++*count;
    }
    return TB_OK;
}

enum tb_status tb_read_key(struct tb_reader *reader, const struct tb_key *key, const struct tb_json_value *object,
                           void *target)
{
    const struct tb_json_value *json = tb_json_member(object, key->name);
    if (!json)
        return key->required ? tb_reader_refuse(reader, object->place, "\"%s\" is missing", key->name) : TB_OK;
    const unsigned outer_allows = reader->allows;
    reader->allows = key->allows ? key->allows : outer_allows;
    reader->key = key->name;
    char *bytes = target;
    enum tb_status status;
    if (key->count_offset)
        status = tb_read_each(reader, key->form, json, bytes + key->offset, (size_t *)(bytes + key->count_offset));
    else
        status = tb_read_value(reader, key->form, json, bytes + key->offset);
    reader->allows = outer_allows;
    if (status != TB_OK)
        tb_reader_within_key(reader, key, json);
    return status;
}

enum tb_status tb_read_keys(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *target)
{
    enum tb_status status = form->base ? tb_read_keys(reader, form->base, json, target) : TB_OK;
    for (const struct tb_key *key = form->keys; key->name && status == TB_OK; key++)
        status = tb_read_key(reader, key, json, target);
    return status;
}

enum tb_status tb_read_name(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                            const struct tb_json_value *json, void *target)
{
    *(const char **)target = json->text;
    return tb_reader_check_name(reader, json->text, json->place);
}

enum tb_status tb_read_lines(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                             const struct tb_json_value *json, void *target)
{
    const char **joined = target;
    if (json->kind == TB_JSON_STRING) {
        *joined = json->text;
        return TB_OK;
    }
    struct tb_text text = {0};
    for (size_t i = 0; i < json->count; i++) {
        tb_text_append(&text, i ? "\n" : "");
        tb_text_append(&text, json->items[i].text);
    }
    size_t length = text.length;
    *joined = text.failed ? NULL : tb_arena_copy(&reader->suite->arena, text.data, length);
    tb_text_release(&text);
    return *joined ? tb_reader_count_values(reader, length / BYTES_AS_ONE_VALUE, json->place)
                   : tb_error_no_memory(reader->error);
}

bool tb_is_word(const char *text, const char *word)
{
    const char *rest = tb_after_prefix(text + strspn(text, " "), word);
    return rest && !rest[strspn(rest, " ")];
}

enum tb_status tb_read_word(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *target)
{
    for (const struct tb_word *word = form->words; word->name; word++) {
        if (tb_is_word(json->text, word->name)) {
            /* The target is an enum, which has an int's size. */
            memcpy(target, &word->value, sizeof word->value);
            return TB_OK;
        }
    }
    return tb_reader_refuse(reader, json->place, "expected %s, not \"%s\"", form->summary, json->text);
}

enum tb_status tb_read_word_flag(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                                 void *target)
{
    int value = 0;
    enum tb_status status = tb_read_word(reader, form, json, &value);
    *(bool *)target = value != 0;
    return status;
}

enum tb_status tb_reader_parse(struct tb_reader *reader, const char *text, struct tb_place place,
                               const struct tb_expr **expr)
{
    *expr = tb_name_map_find(&reader->exprs, text);
    if (*expr)
        return TB_OK;
    reader->fault = place;
    enum tb_status status = tb_expr_parse(text, &reader->suite->arena, expr, reader->error);
    return status == TB_OK ? tb_name_map_put(&reader->exprs, text, *expr, reader->error) : status;
}

enum tb_status tb_reader_check_value(struct tb_reader *reader, const struct tb_form *form, const struct tb_expr *expr,
                                     struct tb_place place)
{
    const struct tb_traits traits = tb_names_traits(reader, expr);
    if (traits.needs || traits.slow)
        return TB_OK;
    reader->fault = place;
    if (!traits.named)
        return tb_form_check_value(form, expr, NULL, reader->error);
    if (!form->per_point)
        return TB_OK;
    struct tb_point_check *check = tb_arena_alloc(&reader->suite->arena, 1, sizeof *check);
    if (!check)
        return tb_error_no_memory(reader->error);
    *check = (struct tb_point_check){reader->draft.variant.point_checks, place, reader->key, form, expr};
    reader->draft.variant.point_checks = check;
    return TB_OK;
}

enum tb_status tb_read_expr(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *target)
{
    const struct tb_expr **expr = target;
    enum tb_status status = tb_reader_parse(reader, json->text, json->place, expr);
    if (status == TB_OK)
        status = tb_names_check(reader, *expr, form->is_type, json->place);
    if (status == TB_OK && (form->bounds || form->is_type))
        status = tb_reader_check_value(reader, form, *expr, json->place);
    return status;
}

enum tb_status tb_read_time(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *target)
{
    enum tb_status status = tb_read_expr(reader, form, json, target);
    if (status != TB_OK || tb_names_traits(reader, *(const struct tb_expr **)target).timed)
        return status;
    return tb_reader_refuse(reader, json->place, "the time \"%s\" needs a unit: ns, us, ms, s or min", json->text);
}

enum tb_status tb_read_named_expr(struct tb_reader *reader, const struct tb_form *form,
                                  const struct tb_json_value *json, void *target)
{
    struct tb_named_expr *named = target;
    named->name = json->key;
    enum tb_status status = tb_reader_check_identifier(reader, json->key, json->key_place);
    return status == TB_OK ? tb_read_expr(reader, form, json, &named->expr) : status;
}

enum tb_status tb_reader_add_file(struct tb_reader *reader, const struct tb_json_value *json, enum tb_file_role role,
                                  const char **path)
{
    if (!*json->text)
        return tb_reader_refuse(reader, json->place, "a path cannot be empty");
    *path = tb_arena_adopt(&reader->suite->arena, tb_path_beside(reader->suite->path, json->text));
    struct tb_file_use *use = tb_arena_alloc(&reader->suite->arena, 1, sizeof *use);
    if (!*path || !use)
        return tb_error_no_memory(reader->error);
    *use = (struct tb_file_use){reader->draft.variant.files, json->place, role, *path};
    reader->draft.variant.files = use;
    return TB_OK;
}
