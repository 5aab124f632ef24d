/* The conditions of #if, #ifdef and their like, and which of them only a driver's compiler can decide. */
#ifndef TB_SOURCE_CONDITION_H
#define TB_SOURCE_CONDITION_H

#include "source/preprocess/macro.h"
#include "source/preprocess/preprocess.h"

/* Starts zeroed but for the first four. */
struct tb_conditions {
    const struct tb_setup *setup;
    struct tb_macros *macros;
    struct tb_reading *reading;
    bool for_driver;
    size_t asked;
    struct tb_names settled; /* Names that are undefined whatever the driver says, or that `checks` covers. */
    struct tb_text checks;
};

/* `line` is what follows #if or #elif. */
bool tb_condition_holds(struct tb_conditions *conditions, struct tb_token_span line, struct tb_source_place place);
bool tb_condition_is_defined(struct tb_conditions *conditions, const struct tb_token *name);
/* Says that the driver's definition of this name, if it has one, does not count from here on. */
void tb_conditions_settle(struct tb_conditions *conditions, const char *name);
/* Whether a driver's compiler may define it. */
bool tb_conditions_reserve(const struct tb_conditions *conditions, const char *name);

#endif
