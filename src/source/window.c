/* The window: hidden parameters that let one launch be part of a larger range. They are plain scalars, passed down to
 * the helpers that need them, so after inlining a compiler sees only an addition that is the same for every item. */
#include "source/rewrite.h"

#include "source/edit.h"
#include "source/parse/outline.h"

#include <string.h>

#define HIDDEN_PARAMS "ulong tb_first, ulong tb_end, ulong tb_size_0, ulong tb_size_1, ulong tb_size_2"
#define HIDDEN_ARGUMENTS "tb_first, tb_end, tb_size_0, tb_size_1, tb_size_2"

/* Each is replaced by a function of its name with "tb_" before it. */
static const struct {
    const char *name;
    const char *result;
} queries[] = {
    {"get_global_id", "get_global_id(d) + (d == 0 ? tb_first : 0)"},
    {"get_group_id", "get_group_id(d) + (d == 0 ? tb_first / get_local_size(0) : 0)"},
    {"get_global_size", "d == 0 ? tb_size_0 : d == 1 ? tb_size_1 : d == 2 ? tb_size_2 : 1"},
    {"get_num_groups",
     "d > 2 ? 1 : ((d == 0 ? tb_size_0 : d == 1 ? tb_size_1 : tb_size_2) - 1) / get_local_size(d) + 1"},
};

struct window {
    struct tb_job *job;
    struct tb_outline *outline; /* Its marked functions take the hidden parameters. */
    struct tb_editor editor;
    bool query_used[TB_COUNT(queries)];
};

/* TB_COUNT(queries) if it is none. */
static size_t find_query(const struct tb_token *token)
{
    size_t index = 0;
    while (index < TB_COUNT(queries) && !tb_token_is(token, queries[index].name))
        index++;
    return index;
}

static bool needs_window(const struct window *window, const struct tb_token *token)
{
    const struct tb_function *callee = tb_names_find(&window->outline->latest, token->text);
    return callee ? callee->marked && tb_token_is(token + 1, "(") : find_query(token) < TB_COUNT(queries);
}

static void mark_all_of_name(struct window *window, const char *name)
{
    for (struct tb_function *same = tb_names_find(&window->outline->latest, name); same; same = same->earlier)
        same->marked = true;
}

static void mark_functions_in_need(struct window *window, const char *kernel)
{
    mark_all_of_name(window, kernel);
    for (bool growing = true; growing;) {
        growing = false;
        for (const struct tb_function *function = window->outline->functions; function; function = function->next) {
            for (size_t at = function->body; at && !function->marked && at < function->last; at++) {
                if (needs_window(window, &window->outline->tokens[at])) {
                    mark_all_of_name(window, function->name);
                    growing = true;
                }
            }
        }
    }
}

static void append_to_list(struct window *window, size_t close, bool is_empty, const char *items)
{
    tb_edit_replace(&window->editor, close, tb_job_format(window->job, "%s%s)", is_empty ? "" : ", ", items));
}

static void rewrite_calls(struct window *window, const struct tb_function *function)
{
    const struct tb_token *tokens = window->outline->tokens;
    for (size_t at = function->body; at && at < function->last; at++) {
        const struct tb_token *token = &tokens[at];
        bool is_query = find_query(token) < TB_COUNT(queries) && needs_window(window, token);
        if (tb_token_is(token, "get_global_linear_id") || (is_query && !tb_token_is(token + 1, "(")) ||
            (token->kind == TB_TOKEN_STRING && strstr(token->text, "ctaid"))) {
            tb_job_fail(window->job, token->place, "this use of %s cannot be made to answer for a range in parts",
                        token->text);
        } else if (needs_window(window, token)) {
            size_t close = tb_token_closing(tokens, at + 1);
            append_to_list(window, close, close == at + 2, HIDDEN_ARGUMENTS);
        }
        if (is_query) {
            window->query_used[find_query(token)] = true;
            tb_edit_replace(&window->editor, at, tb_job_format(window->job, "tb_%s", token->text));
        }
    }
}

static void add_params(struct window *window, const struct tb_function *function, const char *params)
{
    bool is_empty = function->type->members->count == 0;
    if (is_empty && tb_token_is(&window->outline->tokens[function->params_end - 1], "void"))
        tb_edit_replace(&window->editor, function->params_end - 1, "");
    append_to_list(window, function->params_end, is_empty, params);
}

static void write_bounds_test(int dimensions, struct tb_text *entry)
{
    tb_text_append(entry, " if (get_global_id(0) + tb_first >= tb_end");
    for (int d = 1; d < dimensions; d++)
        tb_text_printf(entry, " || get_global_id(%d) >= tb_size_%d", d, d);
    tb_text_append(entry, ") return;");
}

/* A parameter may be const, so it gets another name, and a variable of its type takes its place. */
static void move_pointer(struct window *window, const struct tb_member *param, size_t index, struct tb_text *entry)
{
    enum tb_space space = param->type->target ? tb_ctype_flatten(param->type->target).space : TB_SPACE_PRIVATE;
    if (param->type->kind != TB_CTYPE_POINTER || (space != TB_SPACE_GLOBAL && space != TB_SPACE_CONSTANT)) {
        tb_job_fail(window->job, window->outline->tokens[param->first].place,
                    "parameter %zu cannot be split, since it is not known to point to global or constant memory",
                    index + 1);
    }
    if (!param->name)
        return;
    const char *qualifier = space == TB_SPACE_GLOBAL ? "__global" : "__constant";
    tb_edit_replace(&window->editor, param->name_at, tb_job_format(window->job, "tb_part_%zu", index));
    tb_text_printf(entry, " __typeof__(tb_part_%zu) %s = (%s void *)((%s char *)tb_part_%zu - tb_shift_%zu);", index,
                   param->name, qualifier, qualifier, index, index);
}

/* Gives the kernel's hidden parameters. */
static const char *rewrite_entry(struct window *window, const struct tb_function *kernel,
                                 const struct tb_rewrite *rewrite)
{
    struct tb_text params = {0};
    struct tb_text entry = {0};
    tb_text_append(&params, HIDDEN_PARAMS);
    if (rewrite->bounds)
        write_bounds_test(rewrite->dimensions, &entry);
    size_t index = 0;
    for (const struct tb_member *param = kernel->type->members->first; param; param = param->next, index++) {
        if (rewrite->split && rewrite->split[index]) {
            tb_text_printf(&params, ", long tb_shift_%zu", index);
            move_pointer(window, param, index, &entry);
        }
    }
    tb_edit_wrap(&window->editor, kernel->body, kernel->body, "", tb_job_take(window->job, &entry));
    return tb_job_take(window->job, &params);
}

void tb_rewrite_window(struct tb_job *job, const struct tb_token *tokens, const struct tb_rewrite *rewrite,
                       struct tb_text *out)
{
    struct window window = {.job = job, .outline = tb_outline_isolate(job, tokens, rewrite->kernel)};
    if (!window.outline)
        return;
    window.editor = tb_editor_make(job, window.outline->tokens);
    mark_functions_in_need(&window, rewrite->kernel);
    const char *kernel_params = rewrite_entry(&window, tb_outline_kernel(window.outline, rewrite->kernel), rewrite);
    for (const struct tb_function *function = window.outline->functions; function; function = function->next) {
        if (function->marked)
            add_params(&window, function, strcmp(function->name, rewrite->kernel) ? HIDDEN_PARAMS : kernel_params);
        rewrite_calls(&window, function);
    }
    for (size_t i = 0; i < TB_COUNT(queries); i++) {
        if (window.query_used[i]) {
            tb_text_printf(out,
                           "__attribute__((always_inline)) size_t tb_%s(uint d, " HIDDEN_PARAMS ") { return %s; }\n",
                           queries[i].name, queries[i].result);
        }
    }
    tb_editor_print(&window.editor, out);
}
