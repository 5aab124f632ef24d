/* A table of names with scopes: a later entry hides an earlier one until it is dropped. */
#ifndef TB_SOURCE_NAMES_H
#define TB_SOURCE_NAMES_H

#include "source/job.h"

enum { TB_NAME_BUCKETS = 512 };

/* Starts zeroed. */
struct tb_names {
    struct tb_name *buckets[TB_NAME_BUCKETS];
    struct tb_name *newest;
};

/* Keeps `name` itself. A NULL value hides the name. */
void tb_names_put(struct tb_job *job, struct tb_names *names, const char *name, void *value);
/* The newest value, or NULL. */
void *tb_names_find(const struct tb_names *names, const char *name);
/* Drops what was put since `newest` was `mark`. */
void tb_names_drop_since(struct tb_names *names, const struct tb_name *mark);

#endif
