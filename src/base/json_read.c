#include "base/json_read.h"

#include "base/file.h"
#include "base/json_read_scan.h"
#include "base/name_map.h"

#include <cJSON.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* cJSON's tree takes some fifty times the memory of its text, so a larger list or object goes to it an item at a time.
 */
enum { LARGEST_PIECE_BYTES = 1 << 16 };

/* Walks cJSON's trees and the pre-pass's marks together: both are in the file's order. In the functions below, a NULL
 * `node` is a value that cJSON has not seen yet. */
struct builder {
    struct tb_json_scan scan;
    size_t next_mark;
    struct tb_arena *arena;
    struct tb_error *error;
};

static enum tb_status build(struct builder *builder, const cJSON *node, struct tb_json_value *value);

static enum tb_status build_number(struct builder *builder, const cJSON *node, struct tb_json_value *value)
{
    char *end;
    errno = 0;
    value->kind = TB_JSON_INTEGER;
    value->integer = strtoll(value->text, &end, 10);
    if (!*end && errno == 0)
        return TB_OK;
    value->kind = TB_JSON_REAL;
    value->real = node->valuedouble;
    if (isfinite(value->real))
        return TB_OK;
    builder->scan.fault = value->place;
    return tb_error_set(builder->error, TB_INVALID, "the number %s is too large", value->text);
}

static enum tb_status build_key(struct builder *builder, const cJSON *node, struct tb_name_map *earlier,
                                struct tb_json_value *value)
{
    struct tb_json_value key = {0};
    enum tb_status status =
        build(builder, node ? &(cJSON){.type = cJSON_String, .valuestring = node->string} : NULL, &key);
    if (status != TB_OK)
        return status;
    value->key = key.text;
    value->key_place = key.place;
    const struct tb_json_value *first = tb_name_map_find(earlier, value->key);
    if (!first)
        return tb_name_map_put(earlier, value->key, value, builder->error);
    builder->scan.fault = value->key_place;
    return tb_error_set(builder->error, TB_INVALID, "repeated key \"%s\"; the first is at line %u, column %u",
                        value->key, first->key_place.line, first->key_place.column);
}

static enum tb_status build_items(struct builder *builder, const cJSON *node, struct tb_json_value *value)
{
    value->items = tb_arena_alloc(builder->arena, value->count, sizeof *value->items);
    if (!value->items)
        return tb_error_no_memory(builder->error);
    struct tb_name_map keys = {0};
    const cJSON *child = node ? node->child : NULL;
    enum tb_status status = TB_OK;
    for (size_t i = 0; i < value->count && status == TB_OK; i++) {
        if (value->kind == TB_JSON_OBJECT)
            status = build_key(builder, child, &keys, &value->items[i]);
        if (status == TB_OK)
            status = build(builder, child, &value->items[i]);
        child = child ? child->next : NULL;
    }
    tb_name_map_release(&keys);
    return status;
}

static enum tb_status build_scalar(struct builder *builder, const cJSON *node, const char *written, size_t size_bytes,
                                   struct tb_json_value *value)
{
    value->text = cJSON_IsString(node) ? tb_arena_string(builder->arena, node->valuestring)
                                       : tb_arena_copy(builder->arena, written, size_bytes);
    if (!value->text)
        return tb_error_no_memory(builder->error);
    if (cJSON_IsNumber(node))
        return build_number(builder, node, value);
    if (cJSON_IsString(node))
        value->kind = TB_JSON_STRING;
    else
        value->kind = cJSON_IsBool(node) ? TB_JSON_BOOLEAN : TB_JSON_NULL;
    value->integer = cJSON_IsTrue(node);
    return TB_OK;
}

static enum tb_status build(struct builder *builder, const cJSON *node, struct tb_json_value *value)
{
    const struct tb_json_mark *mark = &builder->scan.marks[builder->next_mark];
    const char *written = builder->scan.text.data + mark->offset;
    const bool has_items = *written == '{' || *written == '[';
    if (!node && !(has_items && mark->size_bytes > LARGEST_PIECE_BYTES)) {
        /* The pre-pass has refused all that cJSON would, so only memory can fail it. */
        cJSON *piece = cJSON_ParseWithLength(written, mark->size_bytes);
        enum tb_status status = piece ? build(builder, piece, value) : tb_error_no_memory(builder->error);
        cJSON_Delete(piece);
        return status;
    }
    builder->next_mark++;
    value->place = mark->place;
    if (!has_items)
        return build_scalar(builder, node, written, mark->size_bytes, value);
    value->kind = *written == '{' ? TB_JSON_OBJECT : TB_JSON_LIST;
    value->count = mark->count;
    return build_items(builder, node, value);
}

static enum tb_status too_large(const char *path, size_t limit_mib, struct tb_error *error)
{
    return tb_error_set(error, TB_INVALID, "%s: the file is larger than the limit of %zu MiB", path, limit_mib);
}

enum tb_status tb_json_parse(const char *path, const char *bytes, size_t size_bytes, size_t limit_mib,
                             struct tb_arena *arena, struct tb_json_value *root, struct tb_error *error)
{
    *root = (struct tb_json_value){0};
    limit_mib = TB_MIN(limit_mib, (size_t)TB_JSON_MAX_MIB);
    if (size_bytes > limit_mib << 20)
        return too_large(path, limit_mib, error);
    struct builder builder = {.arena = arena, .error = error};
    enum tb_status status = tb_json_scan_run(&builder.scan, bytes, size_bytes, error);
    if (status == TB_OK)
        status = build(&builder, NULL, root);
    if (status == TB_INVALID)
        tb_error_prefix(error, "%s:%u:%u", path, builder.scan.fault.line, builder.scan.fault.column);
    tb_json_scan_release(&builder.scan);
    return status;
}

enum tb_status tb_json_load(const char *path, size_t limit_mib, struct tb_text *bytes, struct tb_error *error)
{
    enum tb_status status = tb_file_read(path, limit_mib << 20, bytes, error);
    return status == TB_RANGE ? too_large(path, limit_mib, error) : status;
}

const struct tb_json_value *tb_json_member(const struct tb_json_value *object, const char *key)
{
    for (size_t i = 0; object && object->kind == TB_JSON_OBJECT && i < object->count; i++) {
        if (strcmp(object->items[i].key, key) == 0)
            return object->items[i].kind == TB_JSON_NULL ? NULL : &object->items[i];
    }
    return NULL;
}

const char *tb_json_kind_name(enum tb_json_kind kind)
{
    static const char *const names[] = {
        [TB_JSON_NULL] = "null",        [TB_JSON_BOOLEAN] = "a boolean", [TB_JSON_INTEGER] = "a number",
        [TB_JSON_REAL] = "a number",    [TB_JSON_STRING] = "text",       [TB_JSON_LIST] = "a list",
        [TB_JSON_OBJECT] = "an object",
    };
    return names[kind];
}
