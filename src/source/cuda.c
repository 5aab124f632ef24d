/* OpenCL C as CUDA C++: what surrounds the parser's own edits. */
#include "source/rewrite.h"

#include "source/parse/parser.h"
#include "source/prelude.h"

#include <inttypes.h>
#include <string.h>

/* What C allows and NVRTC warns of: narrowing in braces, jumps past initialisers, unused names, signs that change.
 * An attribute that NVRTC would ignore must stop the build. */
static const char diagnostics[] = "#pragma nv_diag_suppress 68, 69, 174, 177, 186, 514, 546, 550, 2361, 2362\n"
                                  "#pragma nv_diag_error 1866\n";

/* Names that C leaves free and C++ or NVRTC's own macros do not. */
static const char reserved[] =
    "alignas alignof and and_eq assert bitand bitor catch char16_t char32_t char8_t class co_await co_return co_yield "
    "compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit export friend "
    "mutable "
    "namespace new noexcept not not_eq nullptr offsetof operator or or_eq protected public reinterpret_cast requires "
    "static_assert static_cast template this thread_local throw try typeid typename using va_arg va_end va_start "
    "virtual wchar_t xor xor_eq";

/* Keeps the pragmas that mean the same to NVRTC. */
static const char *translate_directives(struct tb_parser *parser, const char *lines)
{
    struct tb_text kept = {0};
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        if (tb_starts_with(lines, "#pragma unroll") || tb_starts_with(lines, "#pragma pack"))
            tb_text_append_bytes(&kept, lines, (size_t)(end + 1 - lines));
        else if (tb_starts_with(lines, "#pragma nounroll"))
            tb_text_append(&kept, "#pragma unroll 1\n");
        /* Not to fuse is always allowed, so one such line does for the whole source. */
        parser->unfused |= tb_starts_with(lines, "#pragma OPENCL FP_CONTRACT OFF") ||
                           tb_starts_with(lines, "#pragma STDC FP_CONTRACT OFF");
    }
    return tb_job_take(parser->job, &kept);
}

static void prepare_tokens(struct tb_parser *parser)
{
    for (size_t at = 0; parser->tokens[at].kind != TB_TOKEN_END; at++) {
        const struct tb_token *token = &parser->tokens[at];
        if (token->kind == TB_TOKEN_NAME && tb_token_in(token, reserved))
            tb_edit_replace(&parser->editor, at, tb_job_format(parser->job, "%s_cl", token->text));
        else if (tb_token_is(token, "_Bool"))
            tb_edit_replace(&parser->editor, at, "bool");
        if (token->directives)
            tb_edit_set_directives(&parser->editor, at, translate_directives(parser, token->directives));
    }
}

/* CUDA has one block of dynamic shared memory, so each local argument is an offset into it. */
static void offset_local_params(struct tb_parser *parser, const struct tb_function *kernel)
{
    struct tb_job *job = parser->job;
    for (const struct tb_member *param = kernel->type->members->first; param; param = param->next) {
        if (param->type->kind != TB_CTYPE_POINTER || tb_ctype_flatten(param->type->target).space != TB_SPACE_LOCAL)
            continue;
        const char *name = param->name ? tb_edit_text(&parser->editor, param->name_at) : "tb_unnamed";
        const char *declaration = tb_edit_cut(&parser->editor, param->first, param->last);
        tb_edit_replace(&parser->editor, param->first, tb_job_format(job, "unsigned tb_offset_%s", name));
        tb_edit_wrap(&parser->editor, kernel->body, kernel->body, "",
                     tb_job_format(job, " auto %s = tb_local_argument((void (*)(%s))0, tb_offset_%s);", name,
                                   declaration, name));
    }
}

static void make_entry(struct tb_parser *parser, const struct tb_function *kernel, const char *entry)
{
    struct tb_job *job = parser->job;
    const int64_t *group = kernel->traits.required_group;
    if (kernel->traits.group_unknown)
        tb_refuse(parser, kernel->name_at, "a reqd_work_group_size that is more than integer arithmetic");
    const char *bounds = "";
    if (group[0] && !kernel->traits.group_unknown && group[0] * group[1] <= INT32_MAX)
        bounds = tb_job_format(job, "__launch_bounds__(%" PRId64 ") ", group[0] * group[1] * group[2]);
    tb_edit_erase(&parser->editor, kernel->first, kernel->name_at - 1);
    tb_edit_replace(&parser->editor, kernel->name_at,
                    tb_job_format(job, "extern \"C\" __global__ void %s%s", bounds, entry));
    offset_local_params(parser, kernel);
}

void tb_rewrite_cuda(struct tb_job *job, const struct tb_token *tokens, const struct tb_setup *setup,
                     const struct tb_rewrite *rewrite, const char *entry, struct tb_text *out)
{
    const struct tb_outline *outline = tb_outline_isolate(job, tokens, rewrite->kernel);
    struct tb_prelude *prelude = outline ? tb_prelude_read(job) : NULL;
    struct tb_parser *parser = prelude ? tb_parser_create(job, outline->tokens) : NULL;
    if (!parser)
        return;
    parser->prelude = prelude;
    parser->editor = tb_editor_make(job, outline->tokens);
    parser->single_constants = setup->single_constants;
    prepare_tokens(parser);
    while (tb_peek(parser)->kind != TB_TOKEN_END)
        tb_parse_hoisting(parser, tb_parse_external);
    const struct tb_function *kernel = tb_outline_kernel(&parser->outline, rewrite->kernel);
    if (!kernel || job->status != TB_OK)
        return;
    make_entry(parser, kernel, entry);

    struct tb_text printed = {0};
    tb_editor_print(&parser->editor, &printed);
    const char *code = tb_job_take(job, &printed);
    /* The inner namespaces hide CUDA's own float4, min and the like from the prelude, and both from the user. */
    tb_text_printf(out, "%s#define TB_DIMENSIONS %d\nnamespace tb {\n", diagnostics, TB_MAX(rewrite->dimensions, 1));
    tb_prelude_write(prelude, code, out);
    tb_text_printf(out, "namespace cl {%s}\n}\n", code);
}
