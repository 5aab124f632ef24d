#include "cli/fail_on.h"

#include "cli/console.h"
#include "report/fleet.h"
#include "report/units.h"

#include <stdio.h>
#include <string.h>

void tb_fail_on_judge(const struct tb_fail_on *fail_on, const struct tb_tally *tally, bool lacking,
                      struct tb_report *report)
{
    const struct {
        bool asked;
        const char *word;
        size_t count;
        const char *noun; /* NULL if the count says nothing. */
    } causes[] = {
        {fail_on->skip, "skip", tally->of_status[TB_RESULT_SKIP], "result"},
        {fail_on->unchecked, "unchecked", tally->of_status[TB_RESULT_UNCHECKED], "result"},
        {fail_on->unexpected_pass, "unexpected_pass", tally->unexpected_passes, "result"},
        {fail_on->incomplete, "incomplete", lacking, NULL},
        {fail_on->slow, "slow", report->fleet ? report->fleet->slow_count : 0, "device"},
    };
    for (size_t i = 0; i < TB_COUNT(causes); i++) {
        if (!causes[i].asked || causes[i].count == 0)
            continue;
        char amount[40] = "";
        if (causes[i].noun)
            snprintf(amount, sizeof amount, " (%zu %s%s)", causes[i].count, causes[i].noun, tb_plural(causes[i].count));
        const size_t length = strlen(report->failed_on);
        snprintf(report->failed_on + length, sizeof report->failed_on - length, "%s%s%s",
                 length ? ", " : "failed by --fail-on ", causes[i].word, amount);
    }
}

bool tb_fail_on_applies(const struct tb_report *report)
{
    if (*report->failed_on)
        tb_console_complain(report->failed_on);
    return *report->failed_on;
}
