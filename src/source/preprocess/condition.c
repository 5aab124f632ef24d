#include "source/preprocess/condition.h"

#include "source/constant.h"

#include <string.h>

static bool is_standard_macro(struct tb_job *job, const char *name)
{
    const char *all = tb_embedded_text("cuda/predefined.h");
    return strstr(all, tb_job_format(job, "#define %s ", name)) || strstr(all, tb_job_format(job, "#define %s(", name));
}

bool tb_conditions_reserve(const struct tb_conditions *conditions, const char *name)
{
    static const char *const prefixes[] = {"__", "CL_", "CLK_", "FP_FAST_", "POCL_", "CUDA_", "CUDART_", "NV_"};
    if (!conditions->for_driver)
        return false;
    if (name[0] == '_' && name[1] >= 'A' && name[1] <= 'Z')
        return true;
    for (size_t i = 0; i < TB_COUNT(prefixes); i++) {
        if (tb_starts_with(name, prefixes[i]))
            return true;
    }
    return tb_starts_with(name, "cl_") || is_standard_macro(conditions->macros->job, name);
}

void tb_conditions_settle(struct tb_conditions *conditions, const char *name)
{
    tb_names_put(conditions->macros->job, &conditions->settled, name, conditions);
}

enum knowledge { UNDEFINED, DEFINED, UP_TO_THE_DRIVER };

static enum knowledge expect_of_driver(const struct tb_conditions *conditions, const char *name)
{
    const struct tb_setup *setup = conditions->setup;
    bool opencl = setup->language == TB_LANGUAGE_OPENCL_C;
    if (tb_has_word("__OPENCL_VERSION__ __OPENCL_C_VERSION__", name))
        return opencl ? DEFINED : UNDEFINED;
    if (tb_has_word("__CUDACC__ __cplusplus", name))
        return opencl ? UNDEFINED : DEFINED;
    if (opencl && setup->extensions && tb_starts_with(name, "cl_khr_"))
        return tb_has_word(setup->extensions, name) ? DEFINED : UNDEFINED;
    bool listed = opencl && setup->extensions && tb_has_word(setup->extensions, name);
    return listed || tb_conditions_reserve(conditions, name) ? UP_TO_THE_DRIVER : UNDEFINED;
}

/* For a name that is no macro of the user's. Whatever is assumed, the driver's own preprocessor checks. */
static enum knowledge know(struct tb_conditions *conditions, const struct tb_token *token)
{
    const char *name = token->text;
    if (!conditions->for_driver || tb_names_find(&conditions->settled, name))
        return UNDEFINED;
    enum knowledge knowledge = expect_of_driver(conditions, name);
    if (knowledge != UP_TO_THE_DRIVER) {
        tb_text_printf(&conditions->checks,
                       "#if%s %s\n#line %d %s\n#error \"the kernel was rewritten for a compiler that %s %s\"\n#endif\n",
                       knowledge == DEFINED ? "ndef" : "def", name, TB_MAX(token->place.line, 1),
                       tb_quote(conditions->macros->job, token->place.file),
                       knowledge == DEFINED ? "defines" : "does not define", name);
    }
    if (knowledge == UNDEFINED)
        tb_conditions_settle(conditions, name);
    return knowledge;
}

static bool ask(struct tb_conditions *conditions, const char *condition, struct tb_source_place place)
{
    struct tb_reading *reading = conditions->reading;
    for (size_t i = 0; i < conditions->asked; i++) {
        if (strcmp(reading->questions[i].condition, condition) == 0)
            return reading->questions[i].answer;
    }
    if (conditions->asked == TB_MAX_QUESTIONS) {
        tb_job_fail(&reading->job, place, "too many conditions depend on the compiler's own macros");
        return false;
    }
    if (conditions->asked == reading->question_count)
        reading->questions[reading->question_count++] = (struct tb_question){condition, place, true};
    return reading->questions[conditions->asked++].answer;
}

static enum knowledge know_if_defined(struct tb_conditions *conditions, const struct tb_token *name)
{
    return tb_macros_has(conditions->macros, name->text) ? DEFINED : know(conditions, name);
}

static const char *question_of(struct tb_conditions *conditions, const struct tb_token *name)
{
    return tb_job_format(conditions->macros->job, "defined(%s)", name->text);
}

bool tb_condition_is_defined(struct tb_conditions *conditions, const struct tb_token *name)
{
    enum knowledge knowledge = know_if_defined(conditions, name);
    return knowledge == UP_TO_THE_DRIVER ? ask(conditions, question_of(conditions, name), name->place)
                                         : knowledge == DEFINED;
}

/* Replaces the name at `*at`, with its operand if it is `defined`, by a number if its value is known. */
static struct tb_token resolve(struct tb_conditions *conditions, struct tb_token_span line, size_t *at)
{
    struct tb_token token = line.items[*at];
    bool holds = tb_token_is(&token, "true");
    if (tb_token_is(&token, "defined")) {
        bool bracketed =
            *at + 3 < line.count && tb_token_is(&line.items[*at + 1], "(") && tb_token_is(&line.items[*at + 3], ")");
        size_t name = *at + 1 + bracketed;
        if (name >= line.count || line.items[name].kind != TB_TOKEN_NAME) {
            tb_job_fail(conditions->macros->job, token.place, "\"defined\" needs a name");
            return token;
        }
        *at = name + bracketed;
        enum knowledge knowledge = know_if_defined(conditions, &line.items[name]);
        if (knowledge == UP_TO_THE_DRIVER) {
            token.text = question_of(conditions, &line.items[name]);
            return token;
        }
        holds = knowledge == DEFINED;
    } else if (!tb_token_in(&token, "true false") && !tb_macros_has(conditions->macros, token.text) &&
               know(conditions, &token) != UNDEFINED) {
        return token;
    }
    token.kind = TB_TOKEN_NUMBER;
    token.text = holds ? "1" : "0";
    return token;
}

bool tb_condition_holds(struct tb_conditions *conditions, struct tb_token_span line, struct tb_source_place place)
{
    struct tb_job *job = conditions->macros->job;
    struct tb_tokens expanded = {0};
    struct tb_tokens resolved = {0};
    tb_macros_expand(conditions->macros, line, true, &expanded);
    bool open = false;
    for (size_t at = 0; at < expanded.count; at++) {
        struct tb_token token = expanded.items[at];
        if (token.kind == TB_TOKEN_NAME)
            token = resolve(conditions, tb_tokens_span(&expanded), &at);
        open |= token.kind == TB_TOKEN_NAME;
        token.spaced = true;
        tb_tokens_push(job, &resolved, &token);
    }
    if (job->status != TB_OK)
        return false;
    int64_t value = 0;
    if (tb_constant_evaluate(tb_tokens_span(&resolved), NULL, NULL, &value))
        return value != 0;
    if (open)
        return ask(conditions, tb_tokens_spell(job, tb_tokens_span(&resolved)), place);
    tb_job_fail(job, place, "cannot evaluate the condition \"%s\"", tb_tokens_spell(job, line));
    return false;
}
