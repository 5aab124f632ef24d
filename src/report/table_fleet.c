#include "report/table.h"

#include "report/fleet.h"
#include "report/units.h"

#include <math.h>
#include <stdio.h>

enum { MOST_NAMED = 50 };

static void add_count(struct tb_grid *grid, enum tb_tone tone, size_t count)
{
    char digits[24] = "";
    if (count)
        snprintf(digits, sizeof digits, "%zu", count);
    tb_grid_add_cell(grid, tone, digits);
}

static void add_row(struct tb_grid *grid, const struct tb_report *report, const struct tb_fleet_row *row,
                    const struct tb_style *style)
{
    const struct tb_record *slowest = row->timed_count ? row->records[row->timed_count - 1] : NULL;
    const bool several = row->timed_count > 1;
    const double fastest_ns = several ? row->records[0]->wall_ns->median : NAN;
    const double slowest_ns = several ? slowest->wall_ns->median : NAN;
    tb_grid_add_cell(grid, TB_TONE_PLAIN, row->records[0]->id);
    add_count(grid, TB_TONE_PLAIN, row->count);
    add_count(grid, TB_TONE_BAD, row->failed_count);
    tb_grid_add_cell(grid, TB_TONE_STRONG, tb_figure_time(row->median_ns, style).text);
    tb_grid_add_cell(grid, TB_TONE_FAINT, tb_figure_ratio(fastest_ns / row->median_ns, style).text);
    tb_grid_add_cell(grid, TB_TONE_PLAIN, tb_figure_ratio(slowest_ns / row->median_ns, style).text);
    tb_grid_add_cell(grid, TB_TONE_FAINT, slowest ? tb_record_label(report, slowest).text : "");
}

static void write_kind(struct tb_text *out, const struct tb_report *report, const struct tb_fleet_kind *kind,
                       const struct tb_style *style)
{
    tb_style_append(out, style, TB_TONE_STRONG, kind->usual->name);
    tb_text_printf(out, "  %zu device%s through ", kind->device_count, tb_plural(kind->device_count));
    tb_style_append(out, style, TB_TONE_PLAIN, kind->usual->backend);
    tb_text_append(out, "\n\n");
    struct tb_grid grid = {0};
    tb_grid_add_column(&grid, "result", TB_ALIGN_LEFT);
    tb_grid_add_column(&grid, "ran", TB_ALIGN_RIGHT);
    tb_grid_add_column(&grid, "failed", TB_ALIGN_RIGHT);
    tb_grid_add_column(&grid, "median wall", TB_ALIGN_RIGHT);
    tb_grid_add_column(&grid, "fastest", TB_ALIGN_RIGHT);
    tb_grid_add_column(&grid, "slowest", TB_ALIGN_RIGHT);
    tb_grid_add_column(&grid, "on", TB_ALIGN_LEFT);
    for (size_t i = 0; i < kind->row_count; i++) {
        tb_table_separate(&grid, i ? kind->rows[i - 1].records[0] : NULL, kind->rows[i].records[0]);
        add_row(&grid, report, &kind->rows[i], style);
    }
    tb_grid_finish(&grid, style, out);
    tb_text_append(out, kind->row_count ? "\n" : "");
}

void tb_table_write_fleet_rows(struct tb_text *out, const struct tb_report *report, const struct tb_style *style)
{
    for (size_t i = 0; i < report->fleet->kind_count; i++)
        write_kind(out, report, &report->fleet->kinds[i], style);
}

static void add_member(struct tb_grid *grid, const struct tb_report *report, const struct tb_fleet_member *member,
                       const struct tb_style *style)
{
    struct tb_text finding = {0};
    tb_fleet_append_finding(&finding, member);
    grid->failed |= finding.failed;
    tb_grid_add_cell(grid, TB_TONE_STRONG, tb_device_label(report, member->device).text);
    tb_grid_add_cell(grid, member->wrong_count ? TB_TONE_BAD : TB_TONE_WARNING, tb_fleet_verdict_name(member));
    tb_grid_add_cell(grid, TB_TONE_PLAIN, tb_figure_ratio(member->ratio, style).text);
    tb_grid_add_cell(grid, TB_TONE_PLAIN, finding.failed ? "" : finding.data);
    tb_text_release(&finding);
}

void tb_table_write_fleet_verdict(struct tb_text *out, const struct tb_report *report, const struct tb_style *style)
{
    const struct tb_fleet *fleet = report->fleet;
    struct tb_grid grid = {0};
    tb_grid_add_column(&grid, "device", TB_ALIGN_LEFT);
    tb_grid_add_column(&grid, "verdict", TB_ALIGN_LEFT);
    tb_grid_add_column(&grid, "overall", TB_ALIGN_RIGHT);
    tb_grid_add_column(&grid, "finding", TB_ALIGN_LEFT);
    for (size_t i = 0; i < TB_MIN(fleet->named_count, (size_t)MOST_NAMED); i++)
        add_member(&grid, report, &fleet->members[i], style);
    tb_grid_finish(&grid, style, out);
    if (fleet->named_count > MOST_NAMED)
        tb_text_printf(out, "and %zu more, which the JSON report has\n", fleet->named_count - MOST_NAMED);
    tb_fleet_append_summary(out, fleet);
    tb_text_append(out, "\n");
}
