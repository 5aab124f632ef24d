/* One run cut into disjoint parts, for several processes or machines. */
#ifndef TB_SUITE_SHARD_H
#define TB_SUITE_SHARD_H

#include "suite/selection.h"

enum { TB_MAX_SHARDS = 1000000 };

struct tb_shard {
    int64_t index; /* From 1. */
    int64_t count; /* 0 for a run that is not cut. */
    char of[17];   /* A digest of the whole run's ids, by which its shards know each other. */
};

/* Keeps the items of `shard`, in their order, and sets `shard->of`. There may be none.
 *
 * The cut depends on nothing but the list of items. A point's variants stay together. The shards' numbers of points
 * differ by at most one, and their numbers of items by at most one point's variants. */
enum tb_status tb_selection_keep_shard(struct tb_selection *selection, struct tb_shard *shard, struct tb_error *error);

#endif
