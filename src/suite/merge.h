#ifndef TB_SUITE_MERGE_H
#define TB_SUITE_MERGE_H

#include "base/json_read.h"

/* Merges a case over its defaults, or a variant over its case, as JSON Merge Patch (RFC 7386) does. Keys keep their
 * first position, the nulls inside a variant stay for its own turn, and a patch's `source` or `code` replaces both.
 * `base` may be NULL. The result shares parts of both trees, and the rest is in `arena`. */
enum tb_status tb_case_merge(const struct tb_json_value *base, const struct tb_json_value *patch,
                             struct tb_arena *arena, struct tb_json_value *merged, struct tb_error *error);

#endif
