#include "expr/syntax.h"

#include "base/type.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *tb_expr_text(const struct tb_expr *expr)
{
    return expr->text;
}

bool tb_expr_has_time_unit(const struct tb_expr *expr)
{
    return expr->has_time_unit;
}

bool tb_expr_has_sum(const struct tb_expr *expr)
{
    return expr->has_sum;
}

const struct tb_use *tb_expr_uses(const struct tb_expr *expr, size_t *count)
{
    *count = expr->use_count;
    return expr->uses;
}

struct tb_quoted tb_quote_briefly(const char *text, size_t length)
{
    struct tb_quoted quoted;
    size_t kept = TB_MIN(length, sizeof quoted.text - sizeof "\"...\"");
    while (kept > 0 && kept < length && ((unsigned char)text[kept] & 0xC0) == 0x80)
        kept--;
    snprintf(quoted.text, sizeof quoted.text, "\"%.*s%s\"", (int)kept, text, kept < length ? "..." : "");
    return quoted;
}

struct tb_quoted tb_expr_quote(const struct tb_expr *expr)
{
    return tb_quote_briefly(expr->text, strnlen(expr->text, sizeof(struct tb_quoted)));
}

bool tb_own_word_find(const char *name, struct tb_value *value)
{
    static const struct {
        const char *name;
        struct tb_value value;
    } words[] = {
        {"pi", {TB_VALUE_REAL, .real = M_PI}},           {"inf", {TB_VALUE_REAL, .real = INFINITY}},
        {"nan", {TB_VALUE_REAL, .real = NAN}},           {"true", {TB_VALUE_INTEGER, .integer = 1}},
        {"false", {TB_VALUE_INTEGER, .integer = 0}},     {"null", {TB_VALUE_NULL, .integer = 0}},
        {"infinity", {TB_VALUE_REAL, .real = INFINITY}},
    };
    for (size_t i = 0; i < TB_COUNT(words); i++) {
        if (tb_equal_ignoring_case(name, words[i].name)) {
            *value = words[i].value;
            return true;
        }
    }
    *value = (struct tb_value){.kind = TB_VALUE_TYPE};
    return tb_type_parse(name, &value->type);
}

void tb_error_unknown_function(struct tb_error *error, const char *name)
{
    struct tb_nearest nearest = {.word = name};
    tb_expr_offer_functions(&nearest);
    struct tb_quoted quoted = tb_quote_briefly(name, strlen(name));
    if (nearest.distance <= 2 && nearest.distance < strlen(name))
        tb_error_write(error, "unknown function %s; did you mean \"%s\"?", quoted.text, nearest.best);
    else
        tb_error_write(error, "unknown function %s", quoted.text);
}
