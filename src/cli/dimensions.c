#include "cli/dimensions.h"

#include "source/names.h"
#include "source/token.h"

/* The body of a function or macro. Text is not preprocessed, so a name may have several. */
struct body {
    const struct tb_token *first;
    const struct tb_token *end;
    bool reached;
    struct body *same_name;
    struct body *next_to_read;
};

static const struct tb_token *end_of_line(const struct tb_token *token)
{
    do
        token++;
    while (token->kind != TB_TOKEN_END && !token->starts_line);
    return token;
}

static void define(struct tb_job *job, struct tb_names *bodies, const char *name, struct body body)
{
    struct body *kept = tb_job_alloc(job, 1, sizeof *kept);
    if (!kept)
        return;
    *kept = body;
    kept->same_name = tb_names_find(bodies, name);
    tb_names_put(job, bodies, name, kept);
}

/* A "{" is the body of every name that was followed by "(" since the last declaration ended: of attributes too, which
 * does no harm. One with no such name, as in `extern "C" {`, is looked into. */
static void find_bodies(struct tb_job *job, const struct tb_token *tokens, struct tb_names *bodies)
{
    const struct tb_token *head = tokens;
    for (const struct tb_token *token = tokens; token->kind != TB_TOKEN_END; token++) {
        if (token->starts_line && tb_token_is(token, "#")) {
            head = end_of_line(token);
            if (head > token + 2 && tb_token_is(token + 1, "define"))
                define(job, bodies, token[2].text, (struct body){token + 3, head, false, NULL, NULL});
            token = head - 1;
        } else if (tb_token_is(token, "{")) {
            struct body body = {.first = token, .end = token + tb_token_closing(token, 0)};
            for (; head < body.first; head++) {
                if (head->kind != TB_TOKEN_NAME || !tb_token_is(head + 1, "("))
                    continue;
                define(job, bodies, head->text, body);
                token = body.end - 1;
            }
            head = token + 1;
        } else if (tb_token_in(token, "; }")) {
            head = token + 1;
        }
    }
}

/* For "get_global_id(1)", "threadIdx.y" and "%tid.y". */
static int dimensions_asked(const struct tb_token *token)
{
    bool call = tb_token_is(token + 1, "(") && tb_token_in(token, "get_global_id get_group_id get_local_id");
    bool member = tb_token_is(token + 1, ".") && tb_token_in(token, "threadIdx blockIdx tid ctaid");
    if (!call && !member)
        return 1;
    if (tb_has_word(call ? "2 2u 2U" : "z", token[2].text))
        return 3;
    return tb_has_word(call ? "1 1u 1U" : "y", token[2].text) ? 2 : 1;
}

static void reach(const struct tb_names *bodies, const char *name, struct body **to_read)
{
    for (struct body *body = tb_names_find(bodies, name); body && !body->reached; body = body->same_name) {
        body->reached = true;
        body->next_to_read = *to_read;
        *to_read = body;
    }
}

enum tb_status tb_dimensions_guess(const char *text, size_t size_bytes, const char *kernel, int *dimensions,
                                   struct tb_error *error)
{
    struct tb_arena arena = {0};
    struct tb_job job = {.arena = &arena};
    struct tb_names bodies = {0};
    struct tb_token_span tokens = tb_tokenize(&job, kernel, text, size_bytes);
    if (tokens.count > 0)
        find_bodies(&job, tokens.items, &bodies);
    *dimensions = 1;
    struct body *to_read = NULL;
    reach(&bodies, kernel, &to_read);
    while (to_read) {
        const struct body *body = to_read;
        to_read = body->next_to_read;
        for (const struct tb_token *token = body->first; token < body->end; token++) {
            int asked = dimensions_asked(token);
            *dimensions = TB_MAX(*dimensions, asked);
            reach(&bodies, token->text, &to_read);
        }
    }
    tb_arena_release(&arena);
    return job.status == TB_NO_MEMORY ? tb_error_no_memory(error) : TB_OK;
}
