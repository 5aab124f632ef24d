#include "base/value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The program never calls setlocale for numbers, so the decimal mark is always a point. */
static void append_real(struct tb_text *text, double real)
{
    char digits[32] = "nan";
    for (int precision = 15; precision <= 17 && !isnan(real); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, real);
        if (strtod(digits, NULL) == real)
            break;
    }
    tb_text_append(text, digits);
}

void tb_value_append(struct tb_text *text, struct tb_value value)
{
    switch (value.kind) {
    case TB_VALUE_NULL:
        tb_text_append(text, "null");
        break;
    case TB_VALUE_INTEGER:
        tb_text_printf(text, "%" PRId64, value.integer);
        break;
    case TB_VALUE_REAL:
        append_real(text, value.real);
        break;
    case TB_VALUE_TEXT:
        tb_text_append(text, value.text);
        break;
    case TB_VALUE_TYPE:
        tb_text_append(text, tb_type_name(value.type));
        break;
    }
}
