/* A scope of named values and named expressions (parameters, `let`, loop variables) in front of an outer scope.
 * Belongs to one thread. Names and expressions are borrowed. */
#ifndef TB_EXPR_BINDINGS_H
#define TB_EXPR_BINDINGS_H

#include "expr/expr.h"

struct tb_bindings;

/* `outer` is copied, and may be NULL. */
enum tb_status tb_bindings_create(const struct tb_scope *outer, struct tb_bindings **bindings, struct tb_error *error);
void tb_bindings_destroy(struct tb_bindings *bindings);
/* Valid while the bindings are. Copy it to change its `random_key`. */
const struct tb_scope *tb_bindings_scope(struct tb_bindings *bindings);

/* Each hides any earlier meaning of the name, from named expressions too, until it is popped. Pushing again after a
 * pop allocates nothing. */
enum tb_status tb_bindings_push_value(struct tb_bindings *bindings, const char *name, struct tb_value value,
                                      struct tb_error *error);
/* Evaluated when it is first needed, and again after anything that it depends on may have changed. */
enum tb_status tb_bindings_push_expr(struct tb_bindings *bindings, const char *name, const struct tb_expr *expr,
                                     struct tb_error *error);
/* Changes the newest binding, which is a value. */
void tb_bindings_set_newest(struct tb_bindings *bindings, struct tb_value value);
void tb_bindings_pop(struct tb_bindings *bindings);

/* Says that the outer scope's answers may have changed. Takes constant time. */
void tb_bindings_forget(struct tb_bindings *bindings);

#endif
