#include "suite/merge.h"

#include "base/name_map.h"

#include <string.h>

enum level { LEVEL_CASE, LEVEL_PLAIN, LEVEL_VARIANTS, LEVEL_IN_VARIANT };

struct merger {
    struct tb_arena *arena;
    struct tb_error *error;
};

static enum level level_below(enum level level, const char *key)
{
    if (level == LEVEL_CASE)
        return strcmp(key, "variants") == 0 ? LEVEL_VARIANTS : LEVEL_PLAIN;
    return level == LEVEL_PLAIN ? LEVEL_PLAIN : LEVEL_IN_VARIANT;
}

static bool is_displaced(const char *key, const struct tb_json_value *patch)
{
    const char *rival = NULL;
    if (strcmp(key, "source") == 0)
        rival = "code";
    else if (strcmp(key, "code") == 0)
        rival = "source";
    return rival && tb_json_member(patch, rival);
}

static void drop_nulls(struct tb_json_value *object)
{
    size_t kept = 0;
    for (size_t i = 0; i < object->count; i++) {
        if (object->items[i].kind != TB_JSON_NULL)
            object->items[kept++] = object->items[i];
    }
    object->count = kept;
}

/* Applies `patch` to `*value`, whose own members it leaves as they are: others may share them. */
static enum tb_status merge(const struct merger *merger, struct tb_json_value *value, const struct tb_json_value *patch,
                            enum level level)
{
    const struct tb_json_value base = *value;
    *value = *patch;
    if (patch->kind != TB_JSON_OBJECT)
        return TB_OK;
    size_t base_count = base.kind == TB_JSON_OBJECT ? base.count : 0;
    value->count = 0;
    value->items = tb_arena_alloc(merger->arena, base_count + patch->count, sizeof *value->items);
    if (!value->items)
        return tb_error_no_memory(merger->error);

    struct tb_name_map members = {0};
    enum tb_status status = TB_OK;
    for (size_t i = 0; i < base_count && status == TB_OK; i++) {
        if (level == LEVEL_CASE && is_displaced(base.items[i].key, patch))
            continue;
        value->items[value->count] = base.items[i];
        status = tb_name_map_put(&members, base.items[i].key, &value->items[value->count++], merger->error);
    }
    for (size_t i = 0; i < patch->count && status == TB_OK; i++) {
        const struct tb_json_value *change = &patch->items[i];
        struct tb_json_value *member = tb_name_map_find(&members, change->key);
        status =
            merge(merger, member ? member : &value->items[value->count++], change, level_below(level, change->key));
    }
    tb_name_map_release(&members);
    if (level != LEVEL_IN_VARIANT)
        drop_nulls(value);
    return status;
}

enum tb_status tb_case_merge(const struct tb_json_value *base, const struct tb_json_value *patch,
                             struct tb_arena *arena, struct tb_json_value *merged, struct tb_error *error)
{
    *merged = base ? *base : (struct tb_json_value){0};
    return merge(&(struct merger){arena, error}, merged, patch, LEVEL_CASE);
}
