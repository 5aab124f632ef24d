/* Changes to a list of tokens, and its printing. Tokens keep their lines, so compilers' messages stay the user's. */
#ifndef TB_SOURCE_EDIT_H
#define TB_SOURCE_EDIT_H

#include "source/token.h"

/* With `changes` NULL, every change is ignored. */
struct tb_editor {
    struct tb_job *job;
    const struct tb_token *tokens; /* Up to a TB_TOKEN_END. */
    struct tb_change *changes;
};

struct tb_editor tb_editor_make(struct tb_job *job, const struct tb_token *tokens);

/* Ranges include `last`. Texts are kept, not copied, and have no line break. */
void tb_edit_replace(struct tb_editor *editor, size_t at, const char *text);
/* Drops the tokens and what was put round them. */
void tb_edit_erase(struct tb_editor *editor, size_t first, size_t last);
/* Outside whatever was put there before. */
void tb_edit_wrap(struct tb_editor *editor, size_t first, size_t last, const char *before, const char *after);
/* Erases the range and gives what it would have printed, on one line. */
const char *tb_edit_cut(struct tb_editor *editor, size_t first, size_t last);
void tb_edit_set_directives(struct tb_editor *editor, size_t at, const char *lines);
/* The token, or what has replaced it. */
const char *tb_edit_text(const struct tb_editor *editor, size_t at);

void tb_editor_print(const struct tb_editor *editor, struct tb_text *out);

#endif
