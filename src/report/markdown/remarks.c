/* Messages, grouped: one broken kernel gives hundreds of results the same log. */
#include "report/markdown/sections.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_GROUPS = 10, MOST_NAMES = 5 };

void tb_remarks_add(struct tb_remarks *remarks, const char *label, const struct tb_record *record, const char *text)
{
    const char *copy = tb_arena_string(&remarks->texts, text);
    struct tb_remark *items = copy ? tb_list_grow(remarks->items, remarks->count, sizeof *items) : NULL;
    remarks->failed |= !items;
    if (!items)
        return;
    items[remarks->count++] = (struct tb_remark){label, record, copy};
    remarks->items = items;
}

/* Writes the first remark with all that are like it, and takes them out. */
static void write_group(struct tb_page *page, struct tb_remarks *remarks, const struct tb_report *report)
{
    const struct tb_remark first = remarks->items[0];
    size_t alike = 0;
    size_t kept = 0;
    tb_text_printf(&page->part, "**%s**", first.label);
    for (size_t i = 0; i < remarks->count; i++) {
        const struct tb_remark remark = remarks->items[i];
        if (strcmp(remark.label, first.label) != 0 || strcmp(remark.text, first.text) != 0) {
            remarks->items[kept++] = remark;
        } else if (alike++ < MOST_NAMES) {
            tb_text_append(&page->part, alike > 1 ? ", " : " ");
            tb_page_append_name(page, remark.record->id);
            tb_text_append(&page->part, report->device_count > 1 ? " on " : "");
            tb_page_append_name(page, report->device_count > 1 ? tb_record_label(report, remark.record).text : "");
        }
    }
    remarks->count = kept;
    if (alike > MOST_NAMES)
        tb_text_printf(&page->part, " and %zu more", alike - MOST_NAMES);
    tb_text_append(&page->part, "\n\n");
    if (*first.text)
        tb_page_append_block(page, first.text);
    tb_page_commit(page);
}

void tb_markdown_write_remarks(struct tb_page *page, struct tb_remarks *remarks, const struct tb_report *report)
{
    page->out->failed |= remarks->failed;
    for (int group = 0; group < MOST_GROUPS && remarks->count > 0; group++)
        write_group(page, remarks, report);
    if (remarks->count > 0)
        tb_text_printf(&page->part, "_And %zu more with other messages._\n\n", remarks->count);
    tb_page_commit(page);
    free(remarks->items);
    tb_arena_release(&remarks->texts);
    *remarks = (struct tb_remarks){0};
}
