/* Declarators, declarations and function definitions. */
#include "source/parse/parser.h"

#include "source/prelude.h"

#include <string.h>

static struct tb_member *read_param(struct tb_parser *parser)
{
    struct tb_traits traits = {0};
    size_t first = parser->at;
    struct tb_declarator declarator = tb_parse_declarator(parser, tb_parse_specifiers(parser, &traits), &traits);
    const struct tb_ctype *type = traits.changes_type ? &tb_ctype_unknown : declarator.type;
    if (type->kind == TB_CTYPE_ARRAY) {
        struct tb_ctype flat = tb_ctype_flatten(type);
        struct tb_ctype element = *type->target;
        element.space = flat.space;
        element.is_const = flat.is_const;
        type = tb_ctype_derive(parser->job, TB_CTYPE_POINTER, tb_ctype_make(parser->job, element));
    }
    tb_declare(parser, declarator.name, (struct tb_symbol){.type = type});
    struct tb_member *param = tb_job_alloc(parser->job, 1, sizeof *param);
    if (param)
        *param = (struct tb_member){declarator.name, type, first, parser->at - 1, declarator.name_at, NULL};
    return param;
}

/* After the "(". */
static struct tb_members *read_params(struct tb_parser *parser)
{
    struct tb_members *params = tb_job_alloc(parser->job, 1, sizeof *params);
    if (!params)
        return NULL;
    if (tb_peek_is(parser, "void") && tb_token_is(tb_peek_second(parser), ")"))
        tb_advance(parser);
    struct tb_c_scope scope = tb_scope_open(parser);
    for (struct tb_member **tail = &params->first; tb_until(parser, ")"); params->count++) {
        if (params->count)
            tb_expect(parser, ",");
        if (tb_peek_is(parser, "...")) {
            tb_refuse(parser, tb_advance(parser), "a function with a variable number of arguments");
            tb_expect(parser, ")");
            break;
        }
        *tail = read_param(parser);
        tail = *tail ? &(*tail)->next : tail;
    }
    tb_scope_close(parser, scope);
    return params;
}

static void read_array_length(struct tb_parser *parser)
{
    /* C allows these in a parameter's brackets, where they are only promises. */
    while (tb_token_in(tb_peek(parser), "static const restrict __restrict __restrict__"))
        tb_edit_replace(&parser->editor, tb_advance(parser), "");
    if (!tb_parser_translates(parser))
        tb_skip_to(parser, "]");
    else if (!tb_peek_is(parser, "]"))
        tb_parse_assignment(parser);
    tb_expect(parser, "]");
}

static const struct tb_ctype *read_suffixes(struct tb_parser *parser, const struct tb_ctype *type, size_t *params_end)
{
    if (!tb_token_in(tb_peek(parser), "( [") || !tb_job_enter(parser->job, tb_peek(parser)->place))
        return type;
    if (tb_accept(parser, "[")) {
        read_array_length(parser);
        type = tb_ctype_derive(parser->job, TB_CTYPE_ARRAY, read_suffixes(parser, type, params_end));
    } else {
        tb_advance(parser);
        struct tb_members *params = read_params(parser);
        *params_end = parser->at - 1;
        struct tb_ctype function = {.kind = TB_CTYPE_FUNCTION, .target = type, .members = params};
        type = params ? tb_ctype_make(parser->job, function) : &tb_ctype_unknown;
    }
    tb_job_leave(parser->job);
    return type;
}

/* What follows the brackets applies first, so it is read first. */
static struct tb_declarator read_bracketed(struct tb_parser *parser, const struct tb_ctype *base,
                                           struct tb_traits *traits)
{
    size_t inside = tb_advance(parser) + 1;
    tb_skip_to(parser, ")");
    tb_expect(parser, ")");
    size_t params_end = 0;
    base = read_suffixes(parser, base, &params_end);
    size_t end = parser->at;
    parser->at = inside;
    struct tb_declarator declarator = tb_parse_declarator(parser, base, traits);
    tb_expect(parser, ")");
    parser->at = end;
    declarator.params_end = declarator.params_end ? declarator.params_end : params_end;
    return declarator;
}

struct tb_declarator tb_parse_declarator(struct tb_parser *parser, const struct tb_ctype *base,
                                         struct tb_traits *traits)
{
    struct tb_declarator declarator = {.type = &tb_ctype_unknown};
    if (!tb_job_enter(parser->job, tb_peek(parser)->place))
        return declarator;
    while (tb_accept(parser, "*"))
        base = tb_parse_qualifiers(parser, (struct tb_ctype){.kind = TB_CTYPE_POINTER, .target = base});
    const struct tb_token *second = tb_peek_second(parser);
    if (tb_peek_is(parser, "(") && !tb_token_is(second, ")") && !tb_starts_type(parser, second)) {
        declarator = read_bracketed(parser, base, traits);
    } else {
        if (tb_peek(parser)->kind == TB_TOKEN_NAME && !tb_peek_is(parser, "__attribute__")) {
            declarator.name = tb_peek(parser)->text;
            declarator.name_at = tb_advance(parser);
        }
        declarator.type = read_suffixes(parser, base, &declarator.params_end);
    }
    tb_parse_attributes(parser, traits);
    tb_job_leave(parser->job);
    return declarator;
}

const struct tb_ctype *tb_parse_type_name(struct tb_parser *parser)
{
    struct tb_traits traits = {0};
    return tb_parse_declarator(parser, tb_parse_specifiers(parser, &traits), &traits).type;
}

static void inherit_traits(struct tb_traits *traits, const struct tb_traits *earlier)
{
    traits->is_kernel |= earlier->is_kernel;
    traits->group_unknown |= earlier->group_unknown;
    if (!traits->required_group[0])
        memcpy(traits->required_group, earlier->required_group, sizeof traits->required_group);
}

static struct tb_function *add_function(struct tb_parser *parser, const struct tb_declarator *declarator,
                                        const struct tb_traits *traits)
{
    struct tb_function *function = tb_job_alloc(parser->job, 1, sizeof *function);
    if (!function)
        return NULL;
    *function = (struct tb_function){.name = declarator->name,
                                     .type = declarator->type,
                                     .traits = *traits,
                                     .name_at = declarator->name_at,
                                     .params_end = declarator->params_end,
                                     .earlier = tb_names_find(&parser->outline.latest, declarator->name)};
    if (function->earlier)
        inherit_traits(&function->traits, &function->earlier->traits);
    tb_names_put(parser->job, &parser->outline.latest, function->name, function);
    *(parser->last_function ? &parser->last_function->next : &parser->outline.functions) = function;
    parser->last_function = function;
    return function;
}

static void read_body(struct tb_parser *parser, struct tb_function *function)
{
    function->body = parser->at;
    if (!tb_parser_translates(parser)) {
        tb_advance(parser);
        tb_skip_to(parser, "}");
        function->last = tb_expect(parser, "}");
        return;
    }
    function->last = tb_token_closing(parser->tokens, function->body);
    parser->function = function;
    parser->jumps = false;
    for (size_t at = function->body; at < function->last; at++)
        parser->jumps |= tb_token_in(&parser->tokens[at], "goto switch");
    struct tb_c_scope scope = tb_scope_open(parser);
    for (const struct tb_member *param = function->type->members->first; param; param = param->next)
        tb_declare(parser, param->name, (struct tb_symbol){.type = param->type});
    tb_parse_block(parser);
    tb_scope_close(parser, scope);
    parser->function = NULL;
}

/* As an attribute of the declarator, so that in `local int a[4], *p` only the array is shared. */
static void place_object(struct tb_parser *parser, const struct tb_ctype *type, struct tb_traits *traits, size_t first)
{
    size_t last = parser->at - 1;
    enum tb_space space = tb_ctype_flatten(type).space;
    if (space == TB_SPACE_LOCAL) {
        /* People cast local arrays to wider vectors, and the alignment lets neighbouring loads merge. */
        bool widen = type->kind == TB_CTYPE_ARRAY && tb_ctype_innermost(type)->width == 1 && !traits->has_alignment;
        tb_edit_wrap(&parser->editor, last, last, "",
                     widen ? " __attribute__((shared, aligned(16)))" : " __attribute__((shared))");
    } else if (space == TB_SPACE_CONSTANT && !parser->function) {
        tb_edit_wrap(&parser->editor, last, last, "", " __attribute__((constant))");
    } else if (space == TB_SPACE_CONSTANT) {
        tb_edit_wrap(&parser->editor, first, last, traits->is_static ? "" : "static ", " __attribute__((constant))");
        traits->is_static = true;
    } else if (space == TB_SPACE_GLOBAL || traits->is_static ||
               (!parser->function && !tb_ctype_flatten(type).is_const)) {
        tb_refuse(parser, last, "a variable that outlives a launch, which OpenCL C 1.2 does not allow,");
    }
}

static void declare(struct tb_parser *parser, const struct tb_declarator *declarator, const struct tb_traits *traits)
{
    struct tb_symbol symbol = {.type = traits->changes_type ? &tb_ctype_unknown : declarator->type,
                               .is_typedef = traits->is_typedef};
    if (traits->overloadable) {
        symbol.overload = tb_names_find(&parser->symbols, declarator->name);
        if (tb_parser_translates(parser) && tb_prelude_has(parser->prelude, declarator->name))
            tb_refuse(parser, declarator->name_at, "an overload of a built-in function");
    }
    tb_declare(parser, declarator->name, symbol);
}

/* C++ lets no jump pass a vector's initialiser, but it may pass a pointer's: `v = x` becomes `v, *p = &(v = x)`. */
static void read_initializer(struct tb_parser *parser, const struct tb_declarator *declarator)
{
    if (!tb_parser_translates(parser)) {
        tb_skip_to(parser, ", ;");
        return;
    }
    size_t equals = parser->at - 1;
    tb_parse_initializer(parser, declarator->type);
    const struct tb_ctype *type = declarator->type;
    bool is_class = tb_ctype_is_vector(type) || tb_ctype_is_half(type);
    if (parser->function && parser->jumps && is_class && !type->is_const && type->space == TB_SPACE_PRIVATE) {
        const char *name = tb_edit_text(&parser->editor, declarator->name_at);
        tb_edit_wrap(&parser->editor, equals, parser->at - 1,
                     tb_job_format(parser->job, ", *tb_set_%zu = &(%s ", equals, name), ")");
    }
}

/* True if it was a function's definition. */
static bool read_function(struct tb_parser *parser, const struct tb_declarator *declarator,
                          const struct tb_traits *traits, size_t first, bool leads)
{
    if (parser->function) {
        /* It would mean a function of the block's own to the rewrites. */
        tb_refuse(parser, declarator->name_at, "a prototype inside a function");
        return false;
    }
    struct tb_function *function = add_function(parser, declarator, traits);
    if (!function)
        return false;
    function->first = first;
    if (leads && tb_peek_is(parser, ";"))
        function->last = parser->at;
    if (!leads || !tb_peek_is(parser, "{"))
        return false;
    read_body(parser, function);
    return true;
}

void tb_parse_declaration(struct tb_parser *parser)
{
    size_t first = parser->at;
    struct tb_traits shared = {0};
    const struct tb_ctype *base = tb_parse_specifiers(parser, &shared);
    for (bool leads = true; !(leads && tb_peek_is(parser, ";")); leads = false) {
        struct tb_traits traits = shared;
        struct tb_declarator declarator = tb_parse_declarator(parser, base, &traits);
        if (!declarator.name) {
            tb_fail_expecting(parser, "a name");
            return;
        }
        declare(parser, &declarator, &traits);
        bool is_function = declarator.type->kind == TB_CTYPE_FUNCTION;
        if (!traits.is_typedef && is_function && read_function(parser, &declarator, &traits, first, leads))
            return;
        if (!traits.is_typedef && !is_function)
            place_object(parser, declarator.type, &traits, first);
        shared.is_static = traits.is_static;
        if (tb_accept(parser, "="))
            read_initializer(parser, &declarator);
        if (!tb_accept(parser, ","))
            break;
    }
    tb_expect(parser, ";");
}

void tb_parse_external(struct tb_parser *parser)
{
    if (tb_accept(parser, ";") || (parser->native && tb_accept(parser, "}")))
        return;
    /* extern "C" { */
    if (parser->native && tb_peek_is(parser, "extern") && tb_peek_second(parser)->kind == TB_TOKEN_STRING &&
        tb_token_is(tb_peek_second(parser) + 1, "{"))
        parser->at += 3;
    else if (tb_peek_is(parser, "_Static_assert"))
        tb_parse_static_assert(parser);
    else
        tb_parse_declaration(parser);
}

void tb_parse_static_assert(struct tb_parser *parser)
{
    tb_edit_replace(&parser->editor, tb_advance(parser), "static_assert");
    tb_expect(parser, "(");
    if (tb_parser_translates(parser))
        tb_parse_assignment(parser);
    tb_skip_to(parser, ")");
    tb_expect(parser, ")");
    tb_expect(parser, ";");
}
