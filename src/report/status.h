#ifndef TB_REPORT_STATUS_H
#define TB_REPORT_STATUS_H

#include <stdbool.h>

enum tb_result_status {
    TB_RESULT_PASS,
    TB_RESULT_UNCHECKED,
    TB_RESULT_FAIL,
    TB_RESULT_ERROR,
    TB_RESULT_CRASH,
    TB_RESULT_TIMEOUT,
    TB_RESULT_SKIP,
    TB_RESULT_KNOWN_FAILURE
};

enum { TB_RESULT_STATUS_COUNT = TB_RESULT_KNOWN_FAILURE + 1 };

/* As reports spell it. */
const char *tb_result_status_name(enum tb_result_status status);

/* It ran, and nothing was wrong. */
static inline bool tb_result_passed(enum tb_result_status status)
{
    return status == TB_RESULT_PASS || status == TB_RESULT_UNCHECKED;
}

/* It fails the run. */
static inline bool tb_result_failed(enum tb_result_status status)
{
    return status >= TB_RESULT_FAIL && status <= TB_RESULT_TIMEOUT;
}

#endif
