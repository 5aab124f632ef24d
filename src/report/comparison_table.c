/* A comparison for a terminal. What fails comes last, where the eye lands. */
#include "report/table.h"

#include <stdio.h>
#include <string.h>

static enum tb_tone tone_of(const struct tb_change *change)
{
    if (change->fails)
        return TB_TONE_BAD;
    if (tb_change_is_adverse(change, true))
        return TB_TONE_WARNING;
    return change->verdict == TB_CHANGE_FASTER ? TB_TONE_GOOD : TB_TONE_PLAIN;
}

static bool has_several_devices(const struct tb_comparison *comparison)
{
    for (size_t i = 1; i < comparison->change_count; i++) {
        if (comparison->report->machines ||
            strcmp(comparison->changes[i].subject->device->id, comparison->changes[0].subject->device->id) != 0)
            return true;
    }
    return false;
}

static void add_columns(struct tb_grid *grid, enum tb_comparison_method method)
{
    static const char *const evidence[] = {
        [TB_COMPARED_ROUNDS] = "rounds", [TB_COMPARED_HISTORY] = "reports", [TB_COMPARED_PAIRS] = "pairs"};
    tb_grid_add_column(grid, "result", TB_ALIGN_LEFT);
    tb_grid_add_column(grid, "device", TB_ALIGN_LEFT);
    tb_grid_add_column(grid, "base", TB_ALIGN_RIGHT);
    tb_grid_add_column(grid, "new", TB_ALIGN_RIGHT);
    tb_grid_add_column(grid, "change", TB_ALIGN_RIGHT);
    tb_grid_add_column(grid, "at least", TB_ALIGN_RIGHT);
    tb_grid_add_column(grid, "at most", TB_ALIGN_RIGHT);
    tb_grid_add_column(grid, evidence[method], TB_ALIGN_RIGHT);
    tb_grid_add_column(grid, "verdict", TB_ALIGN_LEFT);
}

static void add_row(struct tb_grid *grid, const struct tb_comparison *comparison, const struct tb_change *change,
                    const struct tb_style *style)
{
    char evidence[24] = "";
    if (change->evidence_count)
        snprintf(evidence, sizeof evidence, "%zu", change->evidence_count);
    char verdict[32];
    snprintf(verdict, sizeof verdict, "%s%s", tb_change_verdict_name(change->verdict),
             change->allowed && tb_change_is_adverse(change, comparison->strict) ? " (allowed)" : "");
    tb_grid_add_cell(grid, TB_TONE_PLAIN, change->subject->id);
    tb_grid_add_cell(grid, TB_TONE_FAINT, tb_record_label(comparison->report, change->subject).text);
    tb_grid_add_cell(grid, TB_TONE_PLAIN, tb_figure_time(change->base_ns, style).text);
    tb_grid_add_cell(grid, TB_TONE_PLAIN, tb_figure_time(change->new_ns, style).text);
    tb_grid_add_cell(grid, TB_TONE_STRONG, tb_figure_change(change->ratio).text);
    tb_grid_add_cell(grid, TB_TONE_FAINT, tb_figure_change(change->ratio_low).text);
    tb_grid_add_cell(grid, TB_TONE_FAINT, tb_figure_change(change->ratio_high).text);
    tb_grid_add_cell(grid, TB_TONE_FAINT, evidence);
    tb_grid_add_cell(grid, tone_of(change), verdict);
}

/* Of the changes that fail, or of the others. */
static void write_details(struct tb_text *out, const struct tb_comparison *comparison, bool failing,
                          const struct tb_style *style)
{
    bool several_devices = has_several_devices(comparison);
    size_t start = out->length;
    for (size_t i = 0; i < comparison->change_count; i++) {
        const struct tb_change *change = &comparison->changes[i];
        struct tb_text detail = {0};
        if (change->fails == failing)
            tb_change_append_detail(&detail, change);
        if (detail.length) {
            tb_style_append(out, style, tone_of(change), tb_change_verdict_name(change->verdict));
            tb_text_append(out, "  ");
            tb_style_append(out, style, failing ? TB_TONE_STRONG : TB_TONE_PLAIN, change->subject->id);
            tb_text_append(out, several_devices ? " on " : "");
            tb_style_append(out, style, TB_TONE_PLAIN,
                            several_devices ? tb_record_label(comparison->report, change->subject).text : "");
            tb_text_append(out, "\n");
            tb_style_append_lines(out, "    ", detail.data);
        }
        out->failed |= detail.failed;
        tb_text_release(&detail);
    }
    tb_text_append(out, out->length > start ? "\n" : "");
}

void tb_table_write_comparison_notes(struct tb_text *out, const struct tb_comparison *comparison,
                                     const struct tb_style *style)
{
    for (size_t i = 0; i < comparison->note_count; i++) {
        tb_style_append(out, style, TB_TONE_WARNING, "note");
        tb_text_append(out, "  ");
        tb_style_append_lines(out, "", comparison->notes[i]);
    }
    tb_text_append(out, comparison->note_count ? "\n" : "");
    write_details(out, comparison, false, style);
    write_details(out, comparison, true, style);
    tb_comparison_append_totals(out, comparison);
    tb_text_append(out, "\n");
}

void tb_table_write_comparison(struct tb_text *out, const struct tb_comparison *comparison, const struct tb_view *view)
{
    if (comparison->from_run) {
        tb_table_format.write_report(out, comparison->report, view);
        tb_text_append(out, "\n");
    }
    tb_text_append(out, "Against ");
    tb_style_append(out, &view->style, TB_TONE_STRONG, comparison->base);
    tb_text_append(out, "\n\n");
    struct tb_grid grid = {0};
    add_columns(&grid, comparison->method);
    for (size_t i = 0; i < comparison->change_count; i++)
        add_row(&grid, comparison, &comparison->changes[i], &view->style);
    tb_grid_finish(&grid, &view->style, out);
    tb_text_append(out, comparison->change_count ? "\n" : "");
    tb_table_write_comparison_notes(out, comparison, &view->style);
}
