/* C's preprocessing tokens. */
#ifndef TB_SOURCE_TOKEN_H
#define TB_SOURCE_TOKEN_H

#include "source/job.h"

enum tb_token_kind {
    TB_TOKEN_END,
    TB_TOKEN_NAME,
    TB_TOKEN_NUMBER,
    TB_TOKEN_CHARACTER,
    TB_TOKEN_STRING,
    TB_TOKEN_MARK,     /* Punctuation, or a stray byte. */
    TB_TOKEN_DIRECTIVE /* Only inside the preprocessor: a whole line that the compiler must see. */
};

struct tb_token {
    const char *text;
    const char *directives; /* Lines such as "#pragma unroll\n" that come directly before it, or NULL. */
    struct tb_source_place place;
    uint32_t line_offset; /* With `starts_line`: where that line starts in the text. */
    enum tb_token_kind kind;
    bool starts_line;
    bool spaced;  /* White space comes before it. */
    bool painted; /* A macro's name that was met inside that macro, and so is never expanded. */
};

/* Starts zeroed. */
struct tb_tokens {
    struct tb_token *items;
    size_t count;
    size_t capacity;
};

/* Part of a list of tokens. */
struct tb_token_span {
    const struct tb_token *items;
    size_t count;
};

void tb_tokens_push(struct tb_job *job, struct tb_tokens *tokens, const struct tb_token *token);
struct tb_token_span tb_tokens_span(const struct tb_tokens *tokens);

/* The tokens of `text`, without comments, and after them a TB_TOKEN_END that `count` leaves out. If the job fails there
 * are none. */
struct tb_token_span tb_tokenize(struct tb_job *job, const char *file, const char *text, size_t size_bytes);

/* As they were written, with one space for any white space. */
const char *tb_tokens_spell(struct tb_job *job, struct tb_token_span tokens);
/* As a string literal. */
const char *tb_quote(struct tb_job *job, const char *text);
/* What a string literal holds. Only \" and \\ are undone. */
const char *tb_unquote(struct tb_job *job, const char *literal);

bool tb_token_is(const struct tb_token *token, const char *text);
/* `words` are separated by spaces. */
bool tb_token_in(const struct tb_token *token, const char *words);
/* The index of the bracket that closes the one at `open`, or of the TB_TOKEN_END. */
size_t tb_token_closing(const struct tb_token *tokens, size_t open);

bool tb_starts_with(const char *text, const char *prefix);
bool tb_is_name_byte(int byte);

#endif
