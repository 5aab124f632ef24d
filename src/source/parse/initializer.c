/* Initialisers. C++17 has no designators, so a list that has any is put in order and written anew. */
#include "source/parse/parser.h"

#include <string.h>

enum { MAX_DESIGNATED_INDEX = 1 << 16 };

/* An object or a part of one: either it has a value, or some of its own parts have. */
struct part {
    const struct tb_ctype *type;
    int64_t index;
    const char *name; /* As a member, in C++. */
    const char *value;
    struct part *parts; /* By index. */
    struct part *next;
};

static bool is_aggregate(const struct tb_ctype *type)
{
    return type->kind == TB_CTYPE_ARRAY || type->kind == TB_CTYPE_RECORD;
}

static const struct tb_member *member_at(const struct tb_ctype *record, int64_t index)
{
    const struct tb_member *member = record->members->first;
    while (member && index-- > 0)
        member = member->next;
    return member;
}

static const struct tb_ctype *type_of_part(const struct tb_ctype *type, int64_t index)
{
    if (type->kind == TB_CTYPE_ARRAY)
        return type->target;
    const struct tb_member *member = type->kind == TB_CTYPE_RECORD ? member_at(type, index) : NULL;
    return member ? member->type : &tb_ctype_unknown;
}

static bool has_designator(const struct tb_parser *parser)
{
    for (size_t at = parser->at; parser->tokens[at].kind != TB_TOKEN_END && !tb_token_is(&parser->tokens[at], "}");) {
        if (tb_token_in(&parser->tokens[at], ". [") && tb_token_in(&parser->tokens[at - 1], "{ ,"))
            return true;
        at = tb_token_closing(parser->tokens, at);
        at += parser->tokens[at].kind != TB_TOKEN_END;
    }
    return false;
}

/* False if the value is only the first of several that stand for this object without braces. */
static bool read_value(struct tb_parser *parser, const struct tb_ctype *type)
{
    if (tb_peek_is(parser, "{")) {
        tb_parse_initializer(parser, type);
        return true;
    }
    bool is_string = tb_peek(parser)->kind == TB_TOKEN_STRING;
    struct tb_operand value = tb_parse_assignment(parser);
    tb_operand_convert(parser, &value, type, true);
    if (type->kind == TB_CTYPE_RECORD)
        return value.type->members == type->members;
    return type->kind != TB_CTYPE_ARRAY || (is_string && type->target->kind == TB_CTYPE_NUMBER);
}

static void end_element(struct tb_parser *parser)
{
    if (!tb_peek_is(parser, "}"))
        tb_expect(parser, ",");
}

static void read_plain_list(struct tb_parser *parser, const struct tb_ctype *type)
{
    /* Where braces are left out, C++ finds each value's place as C does, but this does not follow it. */
    bool in_step = true;
    for (int64_t index = 0; tb_until(parser, "}"); index++) {
        in_step &= read_value(parser, in_step ? type_of_part(type, index) : &tb_ctype_unknown);
        end_element(parser);
    }
}

/* NULL if the job fails. */
static struct part *find_part(struct tb_parser *parser, struct part *whole, int64_t index)
{
    if (!is_aggregate(whole->type) || whole->value || index < 0 || index > MAX_DESIGNATED_INDEX) {
        tb_refuse(parser, parser->at, "this designator");
        return NULL;
    }
    if (whole->type->kind == TB_CTYPE_RECORD && whole->type->members->is_union && whole->parts &&
        whole->parts->index != index)
        whole->parts = NULL;
    struct part **link = &whole->parts;
    while (*link && (*link)->index < index)
        link = &(*link)->next;
    if (*link && (*link)->index == index)
        return *link;
    struct part *part = tb_job_alloc(parser->job, 1, sizeof *part);
    if (part) {
        *part = (struct part){.type = type_of_part(whole->type, index), .index = index, .next = *link};
        *link = part;
    }
    return part;
}

static struct part *read_member_designator(struct tb_parser *parser, struct part *whole)
{
    size_t name_at = tb_expect_name(parser);
    int64_t index = 0;
    const struct tb_member *member = whole->type->kind == TB_CTYPE_RECORD ? whole->type->members->first : NULL;
    for (; member && !(member->name && tb_token_is(&parser->tokens[name_at], member->name)); member = member->next)
        index++;
    struct part *part = find_part(parser, whole, member ? index : -1);
    if (part)
        part->name = tb_edit_text(&parser->editor, name_at);
    return part;
}

static struct part *read_designator(struct tb_parser *parser, struct part *whole)
{
    if (tb_accept(parser, "."))
        return read_member_designator(parser, whole);
    tb_expect(parser, "[");
    int64_t index = 0;
    bool known = tb_evaluate(parser, tb_skip_to(parser, "]"), &index);
    tb_expect(parser, "]");
    return find_part(parser, whole, known ? index : -1);
}

static void write_part(const struct part *whole, struct tb_text *out)
{
    const struct part *part = whole->parts;
    if (whole->value || !part) {
        tb_text_append(out, whole->value ? whole->value : "{}");
    } else if (whole->type->kind == TB_CTYPE_RECORD && whole->type->members->is_union && part->index && part->name) {
        /* Braces can reach only a union's first member. */
        tb_text_printf(out, "tb_filled_by([&](auto &tb_union) { tb_initialize(tb_union.%s, ", part->name);
        write_part(part, out);
        tb_text_append(out, "); })");
    } else {
        tb_text_append(out, "{");
        for (int64_t index = 0; part; index++) {
            write_part(part->index == index ? part : &(struct part){0}, out);
            part = part->index == index ? part->next : part;
            tb_text_append(out, part ? ", " : "}");
        }
    }
}

/* Gives the index in `whole` that the next value without a designator would have, or -1 if that lies deeper. */
static int64_t read_designated_element(struct tb_parser *parser, struct part *whole, int64_t index)
{
    int depth = 0;
    struct part *part = whole;
    for (; part && tb_token_in(tb_peek(parser), ". ["); depth++)
        part = read_designator(parser, part);
    if (depth)
        tb_expect(parser, "=");
    else
        part = find_part(parser, whole, index);
    if (!part)
        return -1;
    size_t first = parser->at;
    if (!read_value(parser, part->type))
        tb_refuse(parser, first, "a list with designators that leaves out inner braces");
    part->value = tb_edit_cut(&parser->editor, first, parser->at - 1);
    return depth > 1 ? -1 : part->index + 1;
}

static void read_designated_list(struct tb_parser *parser, const struct tb_ctype *type)
{
    size_t open = parser->at - 1;
    struct part whole = {.type = type};
    for (int64_t index = 0; tb_until(parser, "}"); end_element(parser))
        index = read_designated_element(parser, &whole, index);
    struct tb_text text = {0};
    write_part(&whole, &text);
    tb_edit_erase(&parser->editor, open, parser->at - 1);
    tb_edit_replace(&parser->editor, open, tb_job_take(parser->job, &text));
}

void tb_parse_initializer(struct tb_parser *parser, const struct tb_ctype *type)
{
    if (!tb_job_enter(parser->job, tb_peek(parser)->place))
        return;
    if (!tb_accept(parser, "{"))
        read_value(parser, type);
    else if (has_designator(parser))
        read_designated_list(parser, type);
    else
        read_plain_list(parser, type);
    tb_job_leave(parser->job);
}
