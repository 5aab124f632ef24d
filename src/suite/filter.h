/* What a run's selectors say about cases, ids and parameters. Private to src/suite. */
#ifndef TB_SUITE_FILTER_H
#define TB_SUITE_FILTER_H

#include "suite/selection.h"

struct tb_filter;

enum tb_verdict { TB_TAKE_NONE, TB_TAKE_BY_ID, TB_TAKE_ALL };

/* Borrows the selectors. The filter, and the values that it gives, live in `arena`. */
enum tb_status tb_filter_create(struct tb_suite *const *suites, size_t suite_count,
                                const struct tb_selectors *selectors, struct tb_arena *arena,
                                const struct tb_filter **filter, struct tb_error *error);

/* Replaces the text by the start of the item's id: all but its parameters. */
void tb_item_write_stem(const struct tb_item *item, struct tb_text *text);

/* What can be said of a variant's results without going through its points. `item` needs no point or id. */
enum tb_verdict tb_filter_judge(const struct tb_filter *filter, const struct tb_item *item, const char *stem);
/* For a variant that was judged TB_TAKE_BY_ID. */
bool tb_filter_takes(const struct tb_filter *filter, const char *case_name, const char *id);

/* The parameter with the values that --set gives it, or else `param` itself. */
const struct tb_param_spec *tb_filter_param(const struct tb_filter *filter, const struct tb_param_spec *param);

#endif
