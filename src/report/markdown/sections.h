/* The sections of the markdown format. Each ends in a blank line, or writes nothing. */
#ifndef TB_REPORT_MARKDOWN_SECTIONS_H
#define TB_REPORT_MARKDOWN_SECTIONS_H

#include "report/markdown/page.h"

/* More rows than this are folded away. */
enum { TB_MARKDOWN_OPEN_ROWS = 25 };

/* A result and the text that explains it. */
struct tb_remark {
    const char *label; /* Trusted. */
    const struct tb_record *record;
    const char *text;
};

/* Starts zeroed. Running out of memory is sticky. */
struct tb_remarks {
    struct tb_remark *items;
    size_t count;
    struct tb_arena texts;
    bool failed;
};

/* The text is copied. */
void tb_remarks_add(struct tb_remarks *remarks, const char *label, const struct tb_record *record, const char *text);
/* Writes the first few different texts, each once, after the results that it is about. Releases the remarks. */
void tb_markdown_write_remarks(struct tb_page *page, struct tb_remarks *remarks, const struct tb_report *report);

void tb_markdown_write_results(struct tb_page *page, const struct tb_report *report, enum tb_grouping by);
/* For a report with a fleet: the devices that stand out; and a row for each id and kind of device. */
void tb_markdown_write_fleet_verdict(struct tb_page *page, const struct tb_report *report);
void tb_markdown_write_fleet_rows(struct tb_page *page, const struct tb_report *report);
/* The heading, the totals and what needs a look. */
void tb_markdown_write_verdict(struct tb_page *page, const struct tb_comparison *comparison);
/* The changes that it left out. */
void tb_markdown_write_other_changes(struct tb_page *page, const struct tb_comparison *comparison);

#endif
