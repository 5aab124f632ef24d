/* Operators, casts and literals of vectors and structs. */
#include "source/parse/parser.h"

#include "source/constant.h"

static struct tb_operand read_unary(struct tb_parser *parser);

struct tb_operand tb_operand_since(const struct tb_parser *parser, size_t first, const struct tb_ctype *type)
{
    return (struct tb_operand){.type = type, .first = first, .last = parser->at > first ? parser->at - 1 : first};
}

static void wrap(struct tb_parser *parser, const struct tb_operand *operand, const char *opening)
{
    tb_edit_wrap(&parser->editor, operand->first, operand->last, opening, ")");
}

void tb_operand_promote(struct tb_parser *parser, const struct tb_operand *operand)
{
    if (operand->needs_promotion)
        wrap(parser, operand, "+(");
}

void tb_operand_convert(struct tb_parser *parser, const struct tb_operand *operand, const struct tb_ctype *to,
                        bool stored)
{
    if (!tb_ctype_points(operand->type) || to->kind == TB_CTYPE_ARRAY)
        return;
    if (stored && parser->latest_literal >= operand->first)
        tb_refuse(parser, parser->latest_literal, "keeping a pointer to a compound literal");
    if (to->kind != TB_CTYPE_POINTER || tb_ctype_converts(operand->type->target, to->target))
        return;
    /* A cast, unlike the general way, may initialise a constant. */
    if (parser->tokens[operand->first].kind == TB_TOKEN_STRING && to->target->has_element &&
        to->target->element == TB_I8) {
        wrap(parser, operand, "(signed char *)(");
    } else {
        wrap(parser, operand, "(");
        wrap(parser, operand, "tb_any_pointer(");
    }
}

/* The type of arithmetic on two operands. */
static const struct tb_ctype *wider(const struct tb_ctype *a, const struct tb_ctype *b)
{
    if (a->kind != TB_CTYPE_NUMBER || b->kind != TB_CTYPE_NUMBER)
        return &tb_ctype_unknown;
    return tb_ctype_of_width(TB_MAX(a->width, b->width));
}

/* The result of a comparison or of logic, on operands that together have `type`. */
static struct tb_operand truth(const struct tb_parser *parser, size_t first, const struct tb_ctype *type)
{
    struct tb_operand result = tb_operand_since(parser, first, tb_ctype_of_width(TB_MAX(type->width, 1)));
    result.needs_promotion = !tb_ctype_is_vector(type);
    return result;
}

/* Makes "(T)" into `name`<T>. */
static void name_type(struct tb_parser *parser, size_t open, size_t close, const char *name)
{
    tb_edit_replace(&parser->editor, open, tb_job_format(parser->job, "%s<", name));
    tb_edit_replace(&parser->editor, close, ">");
}

static struct tb_operand read_compound_literal(struct tb_parser *parser, size_t open, const struct tb_ctype *type)
{
    size_t brace = parser->at;
    name_type(parser, open, brace - 1, type->kind == TB_CTYPE_ARRAY ? "tb_is" : "tb_literal");
    tb_parse_initializer(parser, type);
    if (type->kind != TB_CTYPE_ARRAY)
        tb_edit_wrap(&parser->editor, brace, parser->at - 1, "(", ")");
    parser->latest_literal = open;
    return tb_parse_postfix(parser, tb_operand_since(parser, open, type));
}

static struct tb_operand read_vector_literal(struct tb_parser *parser, size_t open, const struct tb_ctype *type)
{
    name_type(parser, open, parser->at - 1, "tb_is");
    /* In braces the parts are evaluated from left to right, as drivers do it. */
    tb_edit_replace(&parser->editor, tb_advance(parser), "{");
    do
        tb_parse_assignment(parser);
    while (tb_accept(parser, ","));
    tb_edit_replace(&parser->editor, tb_expect(parser, ")"), "}");
    return tb_parse_postfix(parser, tb_operand_since(parser, open, type));
}

static bool starts_cast(const struct tb_parser *parser)
{
    return tb_peek_is(parser, "(") && tb_starts_type(parser, tb_peek_second(parser));
}

static struct tb_operand read_cast(struct tb_parser *parser)
{
    size_t open = tb_advance(parser);
    const struct tb_ctype *type = tb_parse_type_name(parser);
    tb_expect(parser, ")");
    if (tb_peek_is(parser, "{"))
        return read_compound_literal(parser, open, type);
    if (tb_ctype_is_vector(type) && tb_peek_is(parser, "(") && !starts_cast(parser))
        return read_vector_literal(parser, open, type);
    struct tb_operand operand = read_unary(parser);
    /* As a vector of integers, true has all its bits set. */
    if (tb_ctype_is_vector(type) && operand.type->is_bool)
        wrap(parser, &operand, "-(");
    return tb_operand_since(parser, open, type);
}

/* The operand of sizeof, vec_step or __alignof__. */
static const struct tb_ctype *read_measured(struct tb_parser *parser, bool *is_type)
{
    const struct tb_token *close = &parser->tokens[tb_token_closing(parser->tokens, parser->at)];
    *is_type = starts_cast(parser) && close->kind != TB_TOKEN_END && !tb_token_in(close + 1, "{ (");
    if (*is_type) {
        tb_advance(parser);
        const struct tb_ctype *type = tb_parse_type_name(parser);
        tb_expect(parser, ")");
        return type;
    }
    struct tb_operand operand = read_unary(parser);
    tb_operand_promote(parser, &operand);
    return operand.type;
}

static struct tb_operand read_measure(struct tb_parser *parser)
{
    const struct tb_token *keyword = tb_peek(parser);
    size_t first = tb_advance(parser);
    bool is_type = false;
    const struct tb_ctype *type = read_measured(parser, &is_type);
    if (tb_token_is(keyword, "vec_step")) {
        if (type->kind != TB_CTYPE_NUMBER)
            tb_refuse(parser, first, "vec_step of what is neither a scalar nor a vector");
        tb_edit_erase(&parser->editor, first, parser->at - 1);
        tb_edit_replace(&parser->editor, first, tb_job_format(parser->job, "%d", type->width == 3 ? 4 : type->width));
    } else if (!tb_token_is(keyword, "sizeof")) {
        tb_edit_replace(&parser->editor, first, "alignof");
        if (!is_type)
            tb_edit_wrap(&parser->editor, first + 1, parser->at - 1, "(decltype(", "))");
    }
    return tb_operand_since(parser, first, tb_ctype_of_width(1));
}

static struct tb_operand read_prefixed(struct tb_parser *parser)
{
    const struct tb_token *sign = tb_peek(parser);
    size_t first = tb_advance(parser);
    struct tb_operand operand = read_unary(parser);
    const struct tb_ctype *type = operand.type;
    if (tb_token_is(sign, "!"))
        return truth(parser, first, type);
    if (tb_token_is(sign, "&"))
        type = tb_ctype_derive(parser->job, TB_CTYPE_POINTER, type);
    else if (tb_token_is(sign, "*"))
        type = tb_ctype_points(type) ? type->target : &tb_ctype_unknown;
    else if (tb_token_in(sign, "++ --"))
        tb_operand_make_target(parser, &operand);
    else
        type = wider(type, type);
    return tb_operand_since(parser, first, type);
}

static struct tb_operand read_unary(struct tb_parser *parser)
{
    struct tb_operand operand = tb_operand_since(parser, parser->at, &tb_ctype_unknown);
    if (!tb_job_enter(parser->job, tb_peek(parser)->place))
        return operand;
    if (starts_cast(parser))
        operand = read_cast(parser);
    else if (tb_token_in(tb_peek(parser), "sizeof vec_step __alignof__ __alignof _Alignof"))
        operand = read_measure(parser);
    else if (tb_token_in(tb_peek(parser), "+ - ~ ! * & ++ --"))
        operand = read_prefixed(parser);
    else
        operand = tb_parse_postfix(parser, tb_parse_primary(parser));
    tb_job_leave(parser->job);
    return operand;
}

/* The prelude's operators, which the wrapped operand selects, mask a shift's count and keep a product unfused. */
static void adapt_right_operand(struct tb_parser *parser, const struct tb_token *sign, const struct tb_operand *left,
                                const struct tb_operand *right)
{
    int64_t count = 0;
    struct tb_token_span tokens = {parser->tokens + right->first, right->last + 1 - right->first};
    if (tb_token_in(sign, "<< >> <<= >>=") && !tb_ctype_is_vector(left->type) &&
        !(tb_evaluate(parser, tokens, &count) && count >= 0 && count < 32))
        wrap(parser, right, "tb_shift_by(");
    else if (parser->unfused && parser->function && tb_token_in(sign, "* *="))
        wrap(parser, right, "tb_unfused(");
}

static struct tb_operand combine(struct tb_parser *parser, const struct tb_token *sign, const struct tb_operand *left,
                                 const struct tb_operand *right)
{
    adapt_right_operand(parser, sign, left, right);
    const struct tb_ctype *type = wider(left->type, right->type);
    if (tb_token_in(sign, "== != < > <= >= && ||"))
        return truth(parser, left->first, type);
    if (tb_ctype_points(left->type) && tb_ctype_points(right->type))
        type = tb_ctype_of_width(1);
    else if (tb_ctype_points(left->type) || tb_ctype_points(right->type))
        type =
            tb_ctype_derive(parser->job, TB_CTYPE_POINTER, (tb_ctype_points(left->type) ? left : right)->type->target);
    return tb_operand_since(parser, left->first, type);
}

static struct tb_operand read_binary(struct tb_parser *parser, int lowest)
{
    struct tb_operand left = read_unary(parser);
    for (int precedence; (precedence = tb_binary_precedence(tb_peek(parser))) >= lowest;) {
        const struct tb_token *sign = &parser->tokens[tb_advance(parser)];
        struct tb_operand right = read_binary(parser, precedence + 1);
        left = combine(parser, sign, &left, &right);
    }
    return left;
}

static struct tb_operand read_branches(struct tb_parser *parser, const struct tb_operand *condition)
{
    size_t question = tb_advance(parser);
    struct tb_operand yes = tb_parse_expression(parser);
    size_t colon = tb_expect(parser, ":");
    struct tb_operand no = tb_parse_assignment(parser);
    struct tb_operand result = tb_operand_since(parser, condition->first, wider(yes.type, no.type));
    if (tb_ctype_is_vector(condition->type)) {
        tb_edit_replace(&parser->editor, question, ", (");
        tb_edit_replace(&parser->editor, colon, "),");
        wrap(parser, &result, "tb_choose(");
        result.type = tb_ctype_of_width(condition->type->width);
    } else if (result.type->kind == TB_CTYPE_NUMBER) {
        result.needs_promotion = result.type->width == 1;
        if (result.type->width == 1 && tb_ctype_is_half(yes.type) != tb_ctype_is_half(no.type)) {
            wrap(parser, tb_ctype_is_half(yes.type) ? &no : &yes, "(");
            wrap(parser, tb_ctype_is_half(yes.type) ? &no : &yes, "tb_beside_half(");
            tb_operand_promote(parser, &result);
        }
    } else {
        result.type = yes.type->kind == TB_CTYPE_NUMBER ? no.type : yes.type;
    }
    return result;
}

/* Takes the conditional operator too, as C++'s grammar does; that accepts all that C's accepts. */
struct tb_operand tb_parse_assignment(struct tb_parser *parser)
{
    struct tb_operand left = read_binary(parser, 1);
    const struct tb_token *sign = tb_peek(parser);
    if (!tb_token_in(sign, "? = += -= *= /= %= <<= >>= &= ^= |=") || !tb_job_enter(parser->job, sign->place))
        return left;
    if (tb_token_is(sign, "?")) {
        left = read_branches(parser, &left);
    } else {
        tb_advance(parser);
        struct tb_operand right = tb_parse_assignment(parser);
        tb_operand_make_target(parser, &left);
        tb_operand_convert(parser, &right, left.type, true);
        adapt_right_operand(parser, sign, &left, &right);
        left = tb_operand_since(parser, left.first, left.type);
    }
    tb_job_leave(parser->job);
    return left;
}

struct tb_operand tb_parse_expression(struct tb_parser *parser)
{
    struct tb_operand operand = tb_parse_assignment(parser);
    size_t first = operand.first;
    while (tb_accept(parser, ",")) {
        operand = tb_parse_assignment(parser);
        operand.swizzle_at = 0;
    }
    operand.first = first;
    return operand;
}
