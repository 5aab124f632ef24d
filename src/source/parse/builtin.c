/* Calls of OpenCL C's built-in functions. The prelude defines most under their own names; families whose names hold a
 * type, a width or a rounding mode become templates. */
#include "source/parse/parser.h"

#include "source/prelude.h"

#include <string.h>

struct call {
    struct tb_job *job;
    const char *rest; /* Of the name. */
    const char *translated;
    int width; /* Of the result. */
};

static bool take(struct call *call, const char *part)
{
    bool found = tb_starts_with(call->rest, part);
    call->rest += found ? strlen(part) : 0;
    return found;
}

/* NULL if there is none. */
static const char *take_type(struct call *call)
{
    const char *name = tb_job_copy(call->job, call->rest, strcspn(call->rest, "_"));
    struct tb_ctype type;
    if (!tb_ctype_parse(name, &type) || !type.has_element)
        return NULL;
    call->rest += strlen(name);
    call->width = type.width;
    return strcmp(name, "char") == 0 ? "signed char" : name;
}

static const char *take_rounding(struct call *call)
{
    static const char *const modes[] = {"_rte", "_rtz", "_rtp", "_rtn"};
    for (size_t i = 0; i < TB_COUNT(modes); i++) {
        if (take(call, modes[i]))
            return modes[i];
    }
    return "_usual";
}

static void read_conversion(struct call *call)
{
    const char *type = take_type(call);
    const char *saturates = take(call, "_sat") ? "true" : "false";
    if (type)
        call->translated = tb_job_format(call->job, "tb_convert<%s, %s, tb%s>", type, saturates, take_rounding(call));
}

static void read_reinterpretation(struct call *call)
{
    const char *type = take_type(call);
    if (type)
        call->translated = tb_job_format(call->job, "tb_as<%s>", type);
}

/* After "vload" or "vstore". */
static void read_transfer(struct call *call, const char *verb)
{
    bool aligned = take(call, "a_half");
    bool halves = aligned || take(call, "_half");
    int width = tb_width_parse(&call->rest);
    int stride = aligned && width == 3 ? 4 : width;
    call->width = width;
    if (halves && width) {
        const char *rounding = strcmp(verb, "store") == 0 ? take_rounding(call) : "_usual";
        call->translated = tb_job_format(call->job, "tb_%s_half<%d, %d, tb%s>", verb, width, stride, rounding);
    } else if (width > 1) {
        call->translated = tb_job_format(call->job, "tb_%s<%d>", verb, width);
    }
}

static bool translate_family(struct call *call)
{
    if (take(call, "convert_"))
        read_conversion(call);
    else if (take(call, "as_"))
        read_reinterpretation(call);
    else if (take(call, "vload"))
        read_transfer(call, "load");
    else if (take(call, "vstore"))
        read_transfer(call, "store");
    return call->translated && !*call->rest;
}

static int result_width(const struct tb_token *name, const struct tb_operand *arguments, size_t count)
{
    if (tb_token_in(name, "dot length distance fast_length fast_distance any all"))
        return 1;
    if (count && tb_token_in(name, "shuffle shuffle2"))
        return arguments[count - 1].type->width;
    int width = 1;
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].type->kind == TB_CTYPE_UNKNOWN)
            return 0;
        width = TB_MAX(width, arguments[i].type->width);
    }
    return width;
}

const struct tb_ctype *tb_call_builtin(struct tb_parser *parser, size_t name_at, const struct tb_operand *arguments,
                                       size_t count)
{
    const struct tb_token *name = &parser->tokens[name_at];
    struct call call = {.job = parser->job, .rest = name->text};
    if (translate_family(&call)) {
        tb_edit_replace(&parser->editor, name_at, call.translated);
        return tb_ctype_of_width(call.width);
    }
    if (tb_token_is(name, "printf")) {
        tb_call_printf(parser, name_at, arguments, count);
        return tb_ctype_of_width(1);
    }
    if (!tb_prelude_has(parser->prelude, name->text)) {
        tb_job_fail(parser->job, name->place, "\"%s\" is neither declared nor a built-in that is translated to CUDA",
                    name->text);
    }
    return tb_ctype_of_width(result_width(name, arguments, count));
}
