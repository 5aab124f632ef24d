#include "suite/names.h"

#include "base/device_fields.h"
#include "base/type.h"
#include "expr/syntax.h"

#include <string.h>

/* A name that takes more edits than this is not what was meant. */
enum { FARTHEST_GUESS = 2 };

static const struct {
    const char *name;
    size_t offset;
} counters[] = {
    {"bytes_up", offsetof(struct tb_counters, bytes_up)},
    {"bytes_down", offsetof(struct tb_counters, bytes_down)},
    {"launches", offsetof(struct tb_counters, launches)},
    {"allocations", offsetof(struct tb_counters, allocations)},
    {"device_bytes", offsetof(struct tb_counters, device_bytes)},
    {"peak_device_bytes", offsetof(struct tb_counters, peak_device_bytes)},
};

static const struct {
    enum tb_need need;
    const char *refusal;
} refusals[] = {
    {TB_NEED_DEVICE, "depends on the device, which a result's id and existence must not"},
    {TB_NEED_ARRAYS, "depends on an array, but this is evaluated before there are any"},
    {TB_NEED_THREAD, "depends on the thread, but this is the same for all threads"},
    {TB_NEED_PLAN, "depends on a running plan, but this is evaluated without one"},
    {TB_NEED_INDEX, "has a meaning only where one expression gives all of init, with or equals"},
    {TB_NEED_RANDOM, "has a meaning only where one expression gives all of an init or a fill"},
    {TB_NEED_TIMES, "is a measured time, which only gates can use"},
};

bool tb_plan_counter_lookup(const struct tb_counters *values, const char *name, int64_t *value)
{
    for (size_t i = 0; i < TB_COUNT(counters); i++) {
        if (tb_equal_ignoring_case(name, counters[i].name)) {
            memcpy(value, (const char *)values + counters[i].offset, sizeof *value);
            return true;
        }
    }
    return false;
}

static unsigned name_need(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *last = dot ? dot + 1 : name;
    if (tb_equal_ignoring_case(last, "wall") || tb_equal_ignoring_case(last, "kernel"))
        return TB_NEED_TIMES;
    if (tb_after_prefix(name, TB_DEVICE_PREFIX))
        return TB_NEED_DEVICE;
    if (tb_after_prefix(name, "plan."))
        return TB_NEED_PLAN;
    if (tb_equal_ignoring_case(name, "thread"))
        return TB_NEED_THREAD;
    return strcmp(name, "i") == 0 ? TB_NEED_INDEX : 0;
}

unsigned tb_use_need(const struct tb_use *use)
{
    switch (use->kind) {
    case TB_USE_NAME:
        return name_need(use->name);
    case TB_USE_INITIAL:
    case TB_USE_LENGTH:
    case TB_USE_CAPACITY:
        return TB_NEED_ARRAYS;
    case TB_USE_NOW:
        return TB_NEED_PLAN;
    case TB_USE_RANDOM:
        return TB_NEED_RANDOM;
    default:
        return 0;
    }
}

/* tb_names_check has already set the failure's place. */
#define refuse(reader, ...) tb_error_set((reader)->error, TB_INVALID, __VA_ARGS__)

static enum tb_status check_needs(struct tb_reader *reader, const struct tb_use *use, unsigned needs)
{
    for (size_t i = 0; i < TB_COUNT(refusals); i++) {
        if (needs & ~reader->allows & refusals[i].need)
            return refuse(reader, "\"%s\" %s", use->name ? use->name : "random()", refusals[i].refusal);
    }
    return TB_OK;
}

static bool is_visible(const struct tb_reader *reader, const struct tb_symbol *symbol)
{
    return symbol->open_loops || symbol->let.json || tb_symbol_is_param(reader, symbol);
}

static enum tb_status unknown_name(struct tb_reader *reader, const struct tb_use *use, bool is_type)
{
    const struct tb_symbol *hidden = tb_name_map_find(&reader->names, use->name);
    if (hidden && hidden->sweep_count)
        return refuse(reader, "\"%s\" is missing from some objects of params; add it there, or give a default in let",
                      use->name);
    if (hidden)
        return refuse(reader, "\"%s\" is known only to the steps of its loop; give it a first value in let", use->name);
    if (tb_name_map_find(&reader->arrays, use->name))
        return refuse(reader, "\"%s\" is an array; write %s[i] or length(%s)", use->name, use->name, use->name);

    struct tb_nearest nearest = {.word = use->name};
    for (int type = 0; is_type && type < TB_TYPE_COUNT; type++) {
        tb_nearest_offer(&nearest, tb_type_name((enum tb_type)type));
        tb_nearest_offer(&nearest, tb_type_opencl_name((enum tb_type)type));
    }
    for (const struct tb_symbol *symbol = reader->symbols; symbol; symbol = symbol->older) {
        if (is_visible(reader, symbol))
            tb_nearest_offer(&nearest, symbol->let.name);
    }
    if (use->kind == TB_USE_CAST)
        tb_expr_offer_functions(&nearest);
    else if (reader->allows & TB_NEED_THREAD)
        tb_nearest_offer(&nearest, "thread");
    if (use->kind != TB_USE_CAST && (reader->allows & TB_NEED_INDEX))
        tb_nearest_offer(&nearest, "i");
    if (nearest.distance > FARTHEST_GUESS)
        nearest.best = NULL;
    const char *what = is_type ? "type" : "name";
    return tb_reader_unknown(reader, reader->fault, use->kind == TB_USE_CAST ? "function" : what, &nearest);
}

static enum tb_status check_device_field(struct tb_reader *reader, const char *name)
{
    struct tb_value value;
    if (tb_device_lookup(&(struct tb_device_info){0}, name, &value))
        return TB_OK;
    struct tb_nearest nearest = {.word = tb_after_prefix(name, TB_DEVICE_PREFIX)};
    tb_device_offer_fields(&nearest);
    return tb_reader_unknown(reader, reader->fault, "device field", &nearest);
}

static enum tb_status check_counter(struct tb_reader *reader, const char *counter)
{
    int64_t value;
    if (tb_plan_counter_lookup(&(struct tb_counters){0}, counter, &value))
        return TB_OK;
    struct tb_nearest nearest = {.word = counter};
    for (size_t i = 0; i < TB_COUNT(counters); i++)
        tb_nearest_offer(&nearest, counters[i].name);
    return tb_reader_unknown(reader, reader->fault, "plan counter", &nearest);
}

static enum tb_status check_time(struct tb_reader *reader, const char *name)
{
    const char *dot = strrchr(name, '.');
    if (!dot && reader->variants)
        return refuse(reader, "the case has variants, so say whose time: %s.%s", reader->variants->items->key, name);
    if (!dot)
        return TB_OK;
    if (!reader->variants)
        return refuse(reader, "the case has no variants, so write just %s", dot + 1);
    struct tb_nearest nearest = {.word = tb_arena_copy(&reader->scratch, name, (size_t)(dot - name))};
    if (!nearest.word)
        return tb_error_no_memory(reader->error);
    if (tb_name_map_find(&reader->variant_names, nearest.word))
        return TB_OK;
    for (size_t i = 0; i < reader->variants->count; i++)
        tb_nearest_offer(&nearest, reader->variants->items[i].key);
    return tb_reader_unknown(reader, reader->fault, "variant", &nearest);
}

static enum tb_status check_own_name(struct tb_reader *reader, const struct tb_use *use, bool is_type)
{
    unsigned need = tb_use_need(use);
    enum tb_status status = need ? check_needs(reader, use, need) : unknown_name(reader, use, is_type);
    if (status != TB_OK)
        return status;
    if (need == TB_NEED_DEVICE)
        return check_device_field(reader, use->name);
    if (need == TB_NEED_PLAN)
        return check_counter(reader, tb_after_prefix(use->name, "plan."));
    return need == TB_NEED_TIMES ? check_time(reader, use->name) : TB_OK;
}

static enum tb_status check_cast(struct tb_reader *reader, const char *name)
{
    const struct tb_expr *type;
    enum tb_status status = tb_reader_parse(reader, name, reader->fault, &type);
    return status == TB_OK ? tb_reader_check_value(reader, &tb_type_form, type, reader->fault) : status;
}

static enum tb_status check_name(struct tb_reader *reader, const struct tb_use *use, bool is_type)
{
    const struct tb_symbol *symbol = tb_name_map_find(&reader->names, use->name);
    if (!symbol || !is_visible(reader, symbol))
        return use->kind == TB_USE_OWN_WORD ? TB_OK : check_own_name(reader, use, is_type);
    /* What a `let` may never need is refused where it is defined. */
    const unsigned never_in_let = TB_NEED_INDEX | TB_NEED_RANDOM | TB_NEED_TIMES;
    enum tb_status status = check_needs(reader, use, symbol->let.traits.needs & ~never_in_let);
    return status == TB_OK && use->kind == TB_USE_CAST ? check_cast(reader, use->name) : status;
}

enum tb_status tb_names_find_array(struct tb_reader *reader, const char *name, struct tb_place place,
                                   const struct tb_array_symbol **array)
{
    *array = tb_name_map_find(&reader->arrays, name);
    if (*array)
        return TB_OK;
    struct tb_nearest nearest = {.word = name};
    for (size_t i = 0; reader->array_list && i < reader->array_list->count; i++)
        tb_nearest_offer(&nearest, reader->array_list->items[i].key);
    return tb_reader_unknown(reader, place, "array", &nearest);
}

static enum tb_status check_array(struct tb_reader *reader, const struct tb_use *use)
{
    const struct tb_array_symbol *array;
    enum tb_status status = tb_names_find_array(reader, use->name, reader->fault, &array);
    if (status != TB_OK)
        return status;
    if (use->kind == TB_USE_INITIAL && !array->init.json)
        return refuse(reader,
                      "%s[...] is the initial value, but array \"%s\" has no init; now(%s, ...) is the current one",
                      use->name, use->name, use->name);
    return check_needs(reader, use, tb_use_need(use));
}

static enum tb_status check_use(struct tb_reader *reader, const struct tb_use *use, bool is_type)
{
    switch (use->kind) {
    case TB_USE_NAME:
    case TB_USE_OWN_WORD:
    case TB_USE_CAST:
        return check_name(reader, use, is_type);
    case TB_USE_SPACED_UNIT:
        return TB_OK;
    case TB_USE_RANDOM:
        return check_needs(reader, use, TB_NEED_RANDOM);
    default:
        return check_array(reader, use);
    }
}

enum tb_status tb_names_check_units(struct tb_reader *reader, const struct tb_expr *expr, struct tb_place place)
{
    size_t count;
    const struct tb_use *uses = tb_expr_uses(expr, &count);
    for (const struct tb_use *use = uses; count > 0; use++, count--) {
        if (use->kind == TB_USE_SPACED_UNIT &&
            (tb_name_map_find(&reader->names, use->name) || tb_name_map_find(&reader->arrays, use->name)))
            return tb_reader_refuse(
                reader, place, "in %s: \"%s\" is both a unit and a name here; drop the space for the unit, or write *",
                tb_expr_quote(expr).text, use->name);
    }
    return TB_OK;
}

enum tb_status tb_names_check(struct tb_reader *reader, const struct tb_expr *expr, bool is_type, struct tb_place place)
{
    reader->fault = place;
    size_t count;
    const struct tb_use *uses = tb_expr_uses(expr, &count);
    for (size_t i = 0; i < count; i++) {
        enum tb_status status = check_use(reader, &uses[i], is_type);
        if (status == TB_OK)
            continue;
        bool alone = uses[i].name && strcmp(uses[i].name, tb_expr_text(expr)) == 0;
        return alone ? status : tb_error_within(reader->error, status, "in %s", tb_expr_quote(expr).text);
    }
    return tb_names_check_units(reader, expr, place);
}
