#include "suite/names.h"

#include <stdlib.h>
#include <string.h>

static size_t item_count(const struct tb_json_value *json)
{
    return json ? json->count : 0;
}

static size_t sweep_count(const struct tb_reader *reader)
{
    return reader->params && reader->params->kind == TB_JSON_LIST ? reader->params->count : 1;
}

bool tb_symbol_is_param(const struct tb_reader *reader, const struct tb_symbol *symbol)
{
    return symbol->sweep_count == sweep_count(reader);
}

/* ---- Declaring ---- */

/* Finds or makes it. NULL if memory ran out. */
static struct tb_symbol *symbol_for(struct tb_reader *reader, const char *name)
{
    struct tb_symbol *symbol = tb_name_map_find(&reader->names, name);
    if (symbol)
        return symbol;
    symbol = tb_arena_alloc(&reader->scratch, 1, sizeof *symbol);
    if (!symbol || tb_name_map_put(&reader->names, name, symbol, NULL) != TB_OK)
        return NULL;
    *symbol = (struct tb_symbol){.older = reader->symbols, .let = {.noun = "let", .name = name}};
    reader->symbols = symbol;
    return symbol;
}

static enum tb_status declare_member(struct tb_reader *reader, const struct tb_json_value *member,
                                     struct tb_symbol **symbol)
{
    if (strcmp(member->key, "i") == 0 || strcmp(member->key, "thread") == 0)
        return tb_reader_refuse(reader, member->key_place, "\"%s\" has a meaning of its own; choose another name",
                                member->key);
    *symbol = symbol_for(reader, member->key);
    return *symbol ? TB_OK : tb_error_no_memory(reader->error);
}

static enum tb_status declare_params(struct tb_reader *reader, const struct tb_json_value *params)
{
    for (size_t i = 0; i < item_count(params); i++) {
        const struct tb_json_value *item = &params->items[i];
        if (item->kind == TB_JSON_NULL)
            continue;
        struct tb_symbol *symbol = NULL;
        enum tb_status status = item->key ? declare_member(reader, item, &symbol) : declare_params(reader, item);
        if (status != TB_OK)
            return status;
        if (symbol)
            symbol->sweep_count++;
    }
    return TB_OK;
}

static enum tb_status declare_lets(struct tb_reader *reader, const struct tb_json_value *lets)
{
    for (size_t i = 0; i < item_count(lets); i++) {
        const struct tb_json_value *let = &lets->items[i];
        struct tb_symbol *symbol;
        enum tb_status status = declare_member(reader, let, &symbol);
        if (status != TB_OK)
            return status;
        if (tb_symbol_is_param(reader, symbol))
            return tb_reader_refuse(reader, let->key_place, "\"%s\" is both a parameter and a let", let->key);
        symbol->let.json = let;
    }
    return TB_OK;
}

static enum tb_status declare_arrays(struct tb_reader *reader, const struct tb_json_value *arrays)
{
    struct tb_array_symbol *symbols = tb_arena_alloc(&reader->scratch, item_count(arrays), sizeof *symbols);
    enum tb_status status = symbols ? TB_OK : tb_error_no_memory(reader->error);
    for (size_t i = 0; i < item_count(arrays) && status == TB_OK; i++) {
        const struct tb_json_value *array = &arrays->items[i];
        symbols[i] = (struct tb_array_symbol){
            .index = i,
            .length = {.noun = "length of array", .name = array->key, .json = tb_json_member(array, "length")},
            .init = {.noun = "init of array", .name = array->key, .json = tb_json_member(array, "init")},
        };
        status = tb_name_map_put(&reader->arrays, array->key, &symbols[i], reader->error);
    }
    reader->array_list = arrays;
    return status;
}

static enum tb_status declare_loops(struct tb_reader *reader, const struct tb_json_value *steps)
{
    enum tb_status status = TB_OK;
    for (size_t i = 0; i < item_count(steps) && status == TB_OK; i++) {
        const struct tb_json_value *variable = tb_json_member(&steps->items[i], "for");
        if (variable && !symbol_for(reader, variable->text))
            return tb_error_no_memory(reader->error);
        status = declare_loops(reader, tb_json_member(&steps->items[i], "do"));
    }
    return status;
}

/* Goes through `params` once all names are known. */
static enum tb_status note_units(struct tb_reader *reader)
{
    const struct tb_case *test_case = reader->test_case;
    enum tb_status status = TB_OK;
    for (size_t i = 0; i < test_case->sweep_count && status == TB_OK; i++) {
        const struct tb_sweep *sweep = &test_case->sweeps[i];
        for (size_t j = 0; j < sweep->param_count; j++) {
            struct tb_symbol *param = tb_name_map_find(&reader->names, sweep->params[j].name);
            param->untimed_param |= !sweep->params[j].timed;
        }
        status = tb_reader_count_values(reader, 1 + sweep->param_count, reader->params->place);
    }
    for (const struct tb_spaced_unit *unit = reader->spaced_units; unit && status == TB_OK; unit = unit->next) {
        const struct tb_expr *expr;
        status = tb_reader_parse(reader, unit->json->text, unit->json->place, &expr);
        if (status == TB_OK)
            status = tb_error_blame("params", tb_names_check_units(reader, expr, unit->json->place), reader->error);
    }
    return status;
}

/* ---- Following dependencies ---- */

static void add_traits(struct tb_traits *traits, struct tb_traits more)
{
    traits->needs |= more.needs;
    traits->named = traits->named || more.named;
    traits->timed = traits->timed || more.timed;
    traits->slow = traits->slow || more.slow;
}

static struct tb_symbol *symbol_used(const struct tb_reader *reader, const struct tb_use *use)
{
    bool is_name = use->kind == TB_USE_NAME || use->kind == TB_USE_OWN_WORD || use->kind == TB_USE_CAST;
    return is_name ? tb_name_map_find(&reader->names, use->name) : NULL;
}

struct tb_traits tb_names_traits(const struct tb_reader *reader, const struct tb_expr *expr)
{
    struct tb_traits traits = {.timed = tb_expr_has_time_unit(expr), .slow = tb_expr_has_sum(expr)};
    size_t count;
    const struct tb_use *uses = tb_expr_uses(expr, &count);
    for (size_t i = 0; i < count; i++) {
        const struct tb_symbol *symbol = symbol_used(reader, &uses[i]);
        if (!symbol || (!symbol->let.json && !symbol->sweep_count))
            traits.needs |= tb_use_need(&uses[i]);
        if (!symbol)
            continue;
        add_traits(&traits, symbol->let.traits);
        add_traits(&traits, (struct tb_traits){.named = true, .timed = symbol->sweep_count && !symbol->untimed_param});
    }
    return traits;
}

bool tb_names_constant(const struct tb_reader *reader, const struct tb_expr *expr, struct tb_value *value)
{
    const struct tb_traits traits = tb_names_traits(reader, expr);
    return !traits.needs && !traits.named && !traits.slow && tb_expr_evaluate(expr, NULL, value, NULL) == TB_OK;
}

static enum tb_status refuse_circle(struct tb_reader *reader, const struct tb_definition *start)
{
    struct tb_text text = {0};
    const struct tb_definition *member = start;
    do {
        tb_text_printf(&text, "%s -> ", member->name);
        member = member->pending->to;
    } while (member != start);
    char *circle = tb_text_take(&text);
    if (!circle)
        return tb_error_no_memory(reader->error);
    enum tb_status status = tb_reader_refuse(reader, start->json->place, "%s \"%s\" is circular: %s%s", start->noun,
                                             start->name, circle, start->name);
    free(circle);
    return status;
}

static enum tb_status add_link(struct tb_reader *reader, struct tb_definition *from, struct tb_definition *to)
{
    if (!to->json || to->state == TB_RESOLVED)
        return TB_OK;
    struct tb_link *link = tb_arena_alloc(&reader->scratch, 1, sizeof *link);
    if (!link)
        return tb_error_no_memory(reader->error);
    *link = (struct tb_link){from->pending, to};
    from->pending = link;
    return TB_OK;
}

static enum tb_status link_use(struct tb_reader *reader, struct tb_definition *definition, const struct tb_use *use)
{
    struct tb_symbol *symbol = symbol_used(reader, use);
    if (symbol)
        return add_link(reader, definition, &symbol->let);
    struct tb_array_symbol *array =
        tb_use_need(use) == TB_NEED_ARRAYS ? tb_name_map_find(&reader->arrays, use->name) : NULL;
    enum tb_status status = array ? add_link(reader, definition, &array->length) : TB_OK;
    if (array && status == TB_OK && use->kind == TB_USE_INITIAL)
        status = add_link(reader, definition, &array->init);
    return status;
}

static enum tb_status link_uses(struct tb_reader *reader, struct tb_definition *definition,
                                const struct tb_json_value *json)
{
    enum tb_status status = TB_OK;
    for (size_t i = 0; json->kind == TB_JSON_LIST && i < json->count && status == TB_OK; i++)
        status = link_uses(reader, definition, &json->items[i]);
    if (json->kind != TB_JSON_STRING)
        return status;
    status = tb_reader_parse(reader, json->text, json->place, &definition->expr);
    /* A syntax error is reported when the key is read, with its context. */
    if (status != TB_OK) {
        definition->expr = NULL;
        return status == TB_INVALID ? TB_OK : status;
    }
    size_t count;
    const struct tb_use *uses = tb_expr_uses(definition->expr, &count);
    for (size_t i = 0; i < count && status == TB_OK; i++)
        status = link_use(reader, definition, &uses[i]);
    return status;
}

/* Depth first, without recursion: a chain of names can be as long as the file. */
static enum tb_status resolve(struct tb_reader *reader, struct tb_definition *start)
{
    enum tb_status status = TB_OK;
    struct tb_definition *current = start->json && start->state == TB_UNSEEN ? start : NULL;
    while (current && status == TB_OK) {
        if (current->state == TB_UNSEEN) {
            current->state = TB_OPEN;
            status = link_uses(reader, current, current->json);
        } else if (!current->pending) {
            current->state = TB_RESOLVED;
            if (current->expr)
                current->traits = tb_names_traits(reader, current->expr);
            current = current->waiter;
        } else if (current->pending->to->state == TB_OPEN) {
            status = refuse_circle(reader, current->pending->to);
        } else if (current->pending->to->state == TB_UNSEEN) {
            current->pending->to->waiter = current;
            current = current->pending->to;
        } else {
            current->pending = current->pending->next;
        }
    }
    return status;
}

static enum tb_status resolve_all(struct tb_reader *reader, const struct tb_json_value *lets)
{
    enum tb_status status = TB_OK;
    for (size_t i = 0; i < item_count(lets) && status == TB_OK; i++) {
        struct tb_symbol *symbol = tb_name_map_find(&reader->names, lets->items[i].key);
        status = resolve(reader, &symbol->let);
    }
    for (size_t i = 0; i < item_count(reader->array_list) && status == TB_OK; i++) {
        struct tb_array_symbol *array = tb_name_map_find(&reader->arrays, reader->array_list->items[i].key);
        status = resolve(reader, &array->length);
        if (status == TB_OK)
            status = resolve(reader, &array->init);
    }
    return status;
}

enum tb_status tb_names_declare(struct tb_reader *reader, const struct tb_json_value *variant)
{
    const struct tb_json_value *lets = tb_json_member(variant, "let");
    enum tb_status status = declare_params(reader, reader->params);
    if (status == TB_OK)
        status = declare_lets(reader, lets);
    if (status == TB_OK)
        status = declare_arrays(reader, tb_json_member(variant, "arrays"));
    for (const struct tb_key *key = tb_case_body_form.keys; key->name && status == TB_OK; key++) {
        if (key->form->items == &tb_step_form)
            status = declare_loops(reader, tb_json_member(variant, key->name));
    }
    if (status == TB_OK && reader->params)
        status = note_units(reader);
    return status == TB_OK ? resolve_all(reader, lets) : status;
}

void tb_names_forget(struct tb_reader *reader)
{
    tb_name_map_release(&reader->names);
    tb_name_map_release(&reader->arrays);
    reader->symbols = NULL;
    reader->array_list = NULL;
}
