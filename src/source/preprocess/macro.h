/* C's macros: their definitions and their expansion. */
#ifndef TB_SOURCE_MACRO_H
#define TB_SOURCE_MACRO_H

#include "source/names.h"
#include "source/token.h"

/* Starts zeroed but for `job`. */
struct tb_macros {
    struct tb_job *job;
    struct tb_names names;
    int counter; /* The next __COUNTER__. */
};

/* `line` is what follows "#define", and starts with a name. */
void tb_macros_define(struct tb_macros *macros, struct tb_token_span line);
void tb_macros_undefine(struct tb_macros *macros, const char *name);
bool tb_macros_has(const struct tb_macros *macros, const char *name);

/* Appends the expansion to `out`. What comes from a macro's body takes the place of the macro's use. In a `condition`,
 * the operand of `defined` is left alone. */
void tb_macros_expand(struct tb_macros *macros, struct tb_token_span input, bool condition, struct tb_tokens *out);

#endif
