/* A report's tables: one if it is short, and otherwise a folded one for each suite. */
#include "report/markdown/sections.h"

#include "report/side.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void append_status(struct tb_text *out, const struct tb_record *record)
{
    tb_text_printf(out, "%s%s", tb_result_failed(record->status) ? TB_PAGE_BAD " " : "",
                   tb_result_status_name(record->status));
}

static void append_warnings(struct tb_text *out, const struct tb_record *record)
{
    if (!record || !*tb_warnings_marks(&record->warnings).text)
        return;
    tb_text_append(out, " <sub>");
    tb_warnings_append_names(out, &record->warnings, ", ");
    tb_text_append(out, "</sub>");
}

static void write_result_row(struct tb_page *page, const struct tb_report *report, const struct tb_record *record)
{
    const struct tb_style *style = &tb_page_style;
    const struct tb_summary *times = tb_record_headline(record);
    tb_text_append(&page->part, "| ");
    tb_page_append_cell_name(page, record->id);
    if (report->device_count > 1) {
        tb_text_append(&page->part, " on ");
        tb_page_append_cell_name(page, tb_record_label(report, record).text);
    }
    tb_text_append(&page->part, " | ");
    append_status(&page->part, record);
    append_warnings(&page->part, record);
    if (times)
        tb_text_printf(&page->part, " | %s <sub>%s</sub> | %s", tb_figure_time(times->median, style).text,
                       tb_metric_name(record->metric),
                       tb_figure_interval(times->ci_low / times->median, times->ci_high / times->median, style).text);
    else
        tb_text_append(&page->part, " | | ");
    bool both_rates = isfinite(record->bytes_per_s) && isfinite(record->flops_per_s);
    tb_text_printf(&page->part, " | %s%s%s | %s |\n", tb_figure_rate(record->bytes_per_s, "B/s").text,
                   both_rates ? ", " : "", tb_figure_rate(record->flops_per_s, "FLOP/s").text,
                   tb_figure_ratio(record->speedup, style).text);
}

static void write_side_head(struct tb_page *page, const struct tb_side *side)
{
    tb_text_append(&page->part, "| Wall time |");
    for (size_t i = 0; i < side->column_count; i++) {
        tb_text_append(&page->part, " ");
        tb_page_append_cell_name(page, side->titles[i]);
        tb_text_append(&page->part, " |");
    }
    tb_text_append(&page->part, "\n|:--|");
    for (size_t i = 0; i < side->column_count; i++)
        tb_text_append(&page->part, "--:|");
    tb_text_append(&page->part, "\n");
}

static void append_side_cell(struct tb_text *out, const struct tb_side_cell *cell, double fastest_ns)
{
    struct tb_figure time = tb_figure_time(cell->time_ns, &tb_page_style);
    if (cell->time_ns == fastest_ns)
        tb_text_printf(out, "**%s**", time.text);
    else if (!isnan(cell->time_ns))
        tb_text_printf(out, "%s (%s)", time.text, tb_figure_ratio(cell->time_ns / fastest_ns, &tb_page_style).text);
    if (cell->record && (isnan(cell->time_ns) || cell->record->status != TB_RESULT_PASS)) {
        tb_text_append(out, isnan(cell->time_ns) ? "" : " ");
        append_status(out, cell->record);
    }
    append_warnings(out, cell->record);
}

static void write_side_row(struct tb_page *page, const struct tb_side *side, const struct tb_side_row *row)
{
    tb_text_append(&page->part, "| ");
    if (row->first)
        tb_page_append_cell_name(page, row->label);
    else
        tb_text_append(&page->part, row->label);
    for (size_t i = 0; i < side->column_count; i++) {
        tb_text_append(&page->part, " | ");
        append_side_cell(&page->part, &row->cells[i], row->fastest_ns);
    }
    tb_text_append(&page->part, " |\n");
}

/* The rows are the side-by-side view's, or without one, the records. */
struct rows {
    const struct tb_report *report;
    const struct tb_side *side;
    size_t count;
};

static const char *suite_of(const struct rows *rows, size_t index)
{
    return rows->side ? rows->side->rows[index].first->suite : rows->report->records[index].suite;
}

/* Leaves the table open for more rows. */
static void write_table(struct tb_page *page, const struct rows *rows, size_t first, size_t end)
{
    if (rows->side)
        write_side_head(page, rows->side);
    else
        tb_text_append(&page->part,
                       "| Result | Status | Time | 95% CI | Rate | Speed-up |\n|:--|:--|--:|--:|--:|--:|\n");
    for (size_t i = first; i < end; i++) {
        if (rows->side)
            write_side_row(page, rows->side, &rows->side->rows[i]);
        else
            write_result_row(page, rows->report, &rows->report->records[i]);
        tb_page_commit(page);
    }
}

static void end_table(struct tb_page *page)
{
    tb_page_commit(page);
    tb_text_append(page->out, page->full && !page->folded ? "" : "\n");
}

static void write_tables(struct tb_page *page, const struct rows *rows)
{
    bool open = rows->count <= TB_MARKDOWN_OPEN_ROWS;
    bool mean = rows->side && rows->side->mean_count > 1;
    if (rows->count > 0 && (open || mean)) {
        write_table(page, rows, 0, open ? rows->count : 0);
        if (mean)
            write_side_row(page, rows->side, &rows->side->mean);
        end_table(page);
    }
    for (size_t first = 0, end = 0; !open && first < rows->count; first = end) {
        while (end < rows->count && strcmp(suite_of(rows, end), suite_of(rows, first)) == 0)
            end++;
        char summary[48];
        snprintf(summary, sizeof summary, "%zu row%s", end - first, tb_plural(end - first));
        tb_page_fold(page, suite_of(rows, first), summary);
        write_table(page, rows, first, end);
        end_table(page);
        tb_page_unfold(page);
    }
}

void tb_markdown_write_results(struct tb_page *page, const struct tb_report *report, enum tb_grouping by)
{
    struct tb_side side = {0};
    if (tb_side_gives_way(report, by))
        tb_markdown_write_fleet_rows(page, report);
    else if (!tb_side_is_wanted(report, by))
        write_tables(page, &(struct rows){report, NULL, report->record_count});
    else if (tb_side_build(report, by, &side))
        write_tables(page, &(struct rows){report, &side, side.row_count});
    else
        page->out->failed = true;
    tb_side_release(&side);
}
