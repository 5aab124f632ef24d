/* __attribute__((...)). NVRTC ignores those that it does not know, so only ones known to be safe get through. */
#include "source/parse/parser.h"

#include <string.h>

static void read_required_group(struct tb_parser *parser, struct tb_traits *traits)
{
    tb_expect(parser, "(");
    for (size_t i = 0; i < TB_COUNT(traits->required_group); i++) {
        int64_t *size = &traits->required_group[i];
        traits->group_unknown |=
            !tb_evaluate(parser, tb_skip_to(parser, ", )"), size) || *size < 1 || *size > INT32_MAX;
        tb_expect(parser, i + 1 < TB_COUNT(traits->required_group) ? "," : ")");
    }
}

/* "__packed__" is "packed". */
static const char *plain_name(struct tb_job *job, const char *name)
{
    size_t length = strlen(name);
    bool wrapped = length > 4 && tb_starts_with(name, "__") && strcmp(name + length - 2, "__") == 0;
    return wrapped ? tb_job_copy(job, name + 2, length - 4) : name;
}

/* Gives the attribute as C++, or "". */
static const char *read_attribute(struct tb_parser *parser, struct tb_traits *traits)
{
    static const char hints[] = "reqd_work_group_size work_group_size_hint vec_type_hint intel_reqd_sub_group_size "
                                "overloadable always_inline unused used const pure nothrow convergent noduplicate "
                                "nosvm fallthrough hot cold deprecated warn_unused_result nonnull";
    struct tb_job *job = parser->job;
    size_t first = tb_expect_name(parser);
    const char *name = plain_name(job, parser->tokens[first].text);
    traits->overloadable |= strcmp(name, "overloadable") == 0;
    traits->has_alignment |= strcmp(name, "aligned") == 0;
    traits->changes_type |= tb_has_word("ext_vector_type vector_size mode address_space", name);
    const char *operand = NULL;
    if (strcmp(name, "reqd_work_group_size") == 0) {
        read_required_group(parser, traits);
    } else if (tb_accept(parser, "(")) {
        if (tb_parser_translates(parser) && tb_has_word("aligned opencl_unroll_hint", name))
            tb_parse_assignment(parser);
        tb_skip_to(parser, ")");
        operand = tb_edit_cut(&parser->editor, first + 2, tb_expect(parser, ")") - 1);
    }
    if (strcmp(name, "opencl_unroll_hint") == 0)
        return tb_job_format(job, "_Pragma(\"unroll %s\") ", operand ? operand : "");
    if (strcmp(name, "aligned") == 0)
        return tb_job_format(job, "__attribute__((aligned(%s))) ", operand ? operand : "16");
    if (tb_has_word("packed noinline", name))
        return tb_job_format(job, "__attribute__((%s)) ", name);
    if (!tb_has_word(hints, name))
        tb_refuse(parser, first, tb_job_format(job, "the attribute \"%s\"", name));
    return "";
}

bool tb_parse_attributes(struct tb_parser *parser, struct tb_traits *traits)
{
    size_t first = parser->at;
    const char *translated = "";
    while (tb_accept(parser, "__attribute__") || tb_accept(parser, "__attribute")) {
        tb_expect(parser, "(");
        tb_expect(parser, "(");
        while (tb_until(parser, ")")) {
            if (!tb_accept(parser, ","))
                translated = tb_job_format(parser->job, "%s%s", translated, read_attribute(parser, traits));
        }
        tb_expect(parser, ")");
    }
    if (parser->at == first)
        return false;
    tb_edit_erase(&parser->editor, first, parser->at - 1);
    tb_edit_replace(&parser->editor, first, translated);
    return true;
}
