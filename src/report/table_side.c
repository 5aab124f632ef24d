/* The side-by-side view, for a terminal. */
#include "report/table.h"

#include "report/side.h"

#include <math.h>

static void add_cells(struct tb_grid *grid, const struct tb_side_cell *cell, double fastest_ns,
                      const struct tb_style *style)
{
    const struct tb_record *record = cell->record;
    if (!isnan(cell->time_ns))
        tb_grid_add_cell(grid, TB_TONE_PLAIN, tb_figure_time(cell->time_ns, style).text);
    else if (record)
        tb_grid_add_cell(grid, tb_table_tone(record->status), tb_result_status_name(record->status));
    else
        tb_grid_add_cell(grid, TB_TONE_FAINT, "-");
    tb_grid_add_cell(grid, cell->time_ns == fastest_ns ? TB_TONE_GOOD : TB_TONE_FAINT,
                     tb_figure_ratio(cell->time_ns / fastest_ns, style).text);
    bool unchecked = record && record->status == TB_RESULT_UNCHECKED && !isnan(cell->time_ns);
    tb_grid_add_cell(grid, TB_TONE_WARNING, unchecked ? "unchecked" : "");
    tb_grid_add_cell(grid, TB_TONE_WARNING, record ? tb_warnings_marks(&record->warnings).text : "");
}

static void add_row(struct tb_grid *grid, const struct tb_side *side, const struct tb_side_row *row,
                    const struct tb_style *style)
{
    tb_grid_add_cell(grid, row->first ? TB_TONE_PLAIN : TB_TONE_STRONG, row->label);
    for (size_t i = 0; i < side->column_count; i++)
        add_cells(grid, &row->cells[i], row->fastest_ns, style);
}

static void write_side(struct tb_text *out, const struct tb_side *side, const struct tb_style *style)
{
    struct tb_grid grid = {0};
    tb_grid_add_column(&grid, "result", TB_ALIGN_LEFT);
    for (size_t i = 0; i < side->column_count; i++) {
        tb_grid_add_column(&grid, side->titles[i], TB_ALIGN_RIGHT);
        tb_grid_add_column(&grid, "", TB_ALIGN_RIGHT);
        tb_grid_add_column(&grid, "", TB_ALIGN_LEFT);
        tb_grid_add_column(&grid, "", TB_ALIGN_LEFT);
    }
    for (size_t i = 0; i < side->row_count; i++) {
        tb_table_separate(&grid, i ? side->rows[i - 1].first : NULL, side->rows[i].first);
        add_row(&grid, side, &side->rows[i], style);
    }
    if (side->mean_count > 0) {
        tb_grid_add_blank_row(&grid);
        add_row(&grid, side, &side->mean, style);
    }
    tb_grid_finish(&grid, style, out);
    if (side->mean_count > 0) {
        tb_style_append(out, style, TB_TONE_FAINT,
                        "Wall times, and ratios to the fastest. --by result shows intervals, rates and speed-ups.");
        tb_text_append(out, "\n");
    }
    tb_text_append(out, side->row_count ? "\n" : "");
}

void tb_table_write_side_by_side(struct tb_text *out, const struct tb_report *report, const struct tb_view *view)
{
    struct tb_side side = {0};
    if (tb_side_build(report, view->by, &side))
        write_side(out, &side, &view->style);
    else
        out->failed = true;
    tb_side_release(&side);
}
