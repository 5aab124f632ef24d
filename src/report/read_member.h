/* Typed members of a saved report's objects. The first fault sticks and what follows gives defaults, so read freely
 * and look at `status` before trusting the result. A member that is null counts as absent, and `object` may be NULL. */
#ifndef TB_REPORT_READ_MEMBER_H
#define TB_REPORT_READ_MEMBER_H

#include "base/json_read.h"
#include "base/value.h"

struct tb_saved {
    const char *path;
    struct tb_arena *arena; /* Gets everything that is handed out, but for JSON values. */
    enum tb_status status;
    struct tb_error *error;
    bool skimmed; /* The tree is tb_report_skim's. */
};

void tb_saved_refuse(struct tb_saved *saved, const struct tb_json_value *where, const char *format, ...)
    TB_PRINTF(3, 4);
/* NULL if memory ran out. */
void *tb_saved_alloc(struct tb_saved *saved, size_t count, size_t item_bytes);
/* "" if memory ran out. */
const char *tb_saved_copy(struct tb_saved *saved, const char *text);

/* Refuses a value of another kind. An integer will do for a real. */
bool tb_saved_is(struct tb_saved *saved, const struct tb_json_value *value, enum tb_json_kind kind);
/* Refuses an object that lacks one of these keys, which end with NULL. */
bool tb_saved_has(struct tb_saved *saved, const struct tb_json_value *object, const char *const *keys);

/* NULL if it is absent. */
const struct tb_json_value *tb_saved_member(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                                            enum tb_json_kind kind);
/* A list of values of one kind. Never NULL: one that is absent or refused is empty. */
const struct tb_json_value *tb_saved_list(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                                          enum tb_json_kind item_kind);

const char *tb_saved_text(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                          const char *fallback);
int64_t tb_saved_integer(struct tb_saved *saved, const struct tb_json_value *object, const char *key, int64_t fallback);
bool tb_saved_flag(struct tb_saved *saved, const struct tb_json_value *object, const char *key);
/* A time, a rate or a ratio, so never negative. NaN if it is absent. */
double tb_saved_figure(struct tb_saved *saved, const struct tb_json_value *object, const char *key);
/* Likewise for a value that is known to be a number. */
double tb_saved_figure_of(struct tb_saved *saved, const struct tb_json_value *number);
/* Which of `count` words the member is, or 0 if it is absent. */
int tb_saved_word(struct tb_saved *saved, const struct tb_json_value *object, const char *key,
                  const char *(*word_at)(int index), int count);
/* Any value but a list or an object. */
struct tb_value tb_saved_scalar(struct tb_saved *saved, const struct tb_json_value *value);

#endif
