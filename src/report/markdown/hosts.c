/* A fleet: the devices that stand out, and with many hosts, each result's median in place of a column for each. */
#include "report/markdown/sections.h"

#include "report/fleet.h"
#include "report/units.h"

#include <stdio.h>

enum { MOST_NAMED = 50 };

static void write_member(struct tb_page *page, const struct tb_report *report, const struct tb_fleet_member *member)
{
    struct tb_text finding = {0};
    tb_fleet_append_finding(&finding, member);
    page->part.failed |= finding.failed;
    tb_text_append(&page->part, "| ");
    tb_page_append_cell_name(page, tb_device_label(report, member->device).text);
    tb_text_printf(&page->part, " | %s %s | %s | ", member->wrong_count ? TB_PAGE_BAD : TB_PAGE_DOUBT,
                   tb_fleet_verdict_name(member), tb_figure_ratio(member->ratio, &tb_page_style).text);
    tb_page_append_cell_name(page, finding.failed ? "" : finding.data);
    tb_text_append(&page->part, " |\n");
    tb_page_commit(page);
    tb_text_release(&finding);
}

void tb_markdown_write_fleet_verdict(struct tb_page *page, const struct tb_report *report)
{
    const struct tb_fleet *fleet = report->fleet;
    tb_fleet_append_summary(&page->part, fleet);
    if (fleet->named_count)
        tb_text_append(&page->part, "\n| Device | Verdict | Overall | Finding |\n|:--|:--|--:|:--|\n");
    for (size_t i = 0; i < TB_MIN(fleet->named_count, (size_t)MOST_NAMED); i++)
        write_member(page, report, &fleet->members[i]);
    if (fleet->named_count > MOST_NAMED)
        tb_text_printf(&page->part, "\n_And %zu more._\n", fleet->named_count - MOST_NAMED);
    tb_text_append(&page->part, "\n");
    tb_page_commit(page);
}

static void write_row(struct tb_page *page, const struct tb_report *report, const struct tb_fleet_row *row)
{
    tb_text_append(&page->part, "| ");
    tb_page_append_cell_name(page, row->records[0]->id);
    tb_text_printf(&page->part, " | %zu | %zu | %s | ", row->count, row->failed_count,
                   tb_figure_time(row->median_ns, &tb_page_style).text);
    if (row->timed_count > 1) {
        const struct tb_record *slowest = row->records[row->timed_count - 1];
        tb_text_printf(&page->part, "%s on ",
                       tb_figure_ratio(slowest->wall_ns->median / row->median_ns, &tb_page_style).text);
        tb_page_append_cell_name(page, tb_record_label(report, slowest).text);
    }
    tb_text_append(&page->part, " |\n");
    tb_page_commit(page);
}

void tb_markdown_write_fleet_rows(struct tb_page *page, const struct tb_report *report)
{
    const struct tb_fleet *fleet = report->fleet;
    for (const struct tb_fleet_kind *kind = fleet->kinds; kind < fleet->kinds + fleet->kind_count; kind++) {
        char summary[48];
        snprintf(summary, sizeof summary, "%zu device%s", kind->device_count, tb_plural(kind->device_count));
        tb_page_fold(page, kind->usual->name, summary);
        tb_text_append(&page->part, "Through ");
        tb_page_append_name(page, kind->usual->backend);
        tb_text_append(&page->part,
                       ".\n\n| Result | Ran | Failed | Median wall time | Slowest |\n|:--|--:|--:|--:|:--|\n");
        for (size_t i = 0; i < kind->row_count; i++)
            write_row(page, report, &kind->rows[i]);
        tb_page_commit(page);
        tb_text_append(page->out, page->folded ? "\n" : "");
        tb_page_unfold(page);
    }
}
