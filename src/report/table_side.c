/* Devices side by side. It compares wall times, since backends' kernel clocks do not measure the same thing. */
#include "report/table.h"

#include "report/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct lane {
    const struct tb_record *record; /* In this row; NULL if the device has none. */
    double time_ns;                 /* In this row; NaN if it has none. */
    double log_sum;                 /* Over the rows in which every device passed. */
};

struct side_view {
    const struct tb_style *style;
    struct tb_grid grid;
    struct lane *lanes; /* One a device. */
    size_t lane_count;
    size_t common_rows;
};

/* Puts the records that share the id of record `first` in their lanes, and gives the index after them. */
static size_t load_row(struct side_view *view, const struct tb_report *report, size_t first)
{
    for (size_t i = 0; i < view->lane_count; i++) {
        view->lanes[i].record = NULL;
        view->lanes[i].time_ns = NAN;
    }
    size_t end = first;
    for (; end < report->record_count && strcmp(report->records[end].id, report->records[first].id) == 0; end++) {
        const struct tb_record *record = &report->records[end];
        struct lane *lane = &view->lanes[record->device - report->devices];
        lane->record = record;
        if (record->wall_ns && tb_result_passed(record->status))
            lane->time_ns = record->wall_ns->median;
    }
    return end;
}

static bool row_was_skipped(const struct side_view *view)
{
    for (size_t i = 0; i < view->lane_count; i++) {
        if (view->lanes[i].record && view->lanes[i].record->status != TB_RESULT_SKIP)
            return false;
    }
    return true;
}

static void add_lane_cells(struct side_view *view, const struct lane *lane, double fastest_ns)
{
    const struct tb_record *record = lane->record;
    if (!isnan(lane->time_ns))
        tb_grid_add_cell(&view->grid, TB_TONE_PLAIN, tb_figure_time(lane->time_ns, view->style).text);
    else if (record)
        tb_grid_add_cell(&view->grid, tb_table_tone(record->status), tb_result_status_name(record->status));
    else
        tb_grid_add_cell(&view->grid, TB_TONE_FAINT, "-");
    tb_grid_add_cell(&view->grid, lane->time_ns == fastest_ns ? TB_TONE_GOOD : TB_TONE_FAINT,
                     tb_figure_ratio(lane->time_ns / fastest_ns, view->style).text);
    bool unchecked = record && record->status == TB_RESULT_UNCHECKED && !isnan(lane->time_ns);
    tb_grid_add_cell(&view->grid, TB_TONE_WARNING, unchecked ? "unchecked" : "");
    tb_grid_add_cell(&view->grid, TB_TONE_WARNING, record ? tb_warnings_marks(&record->warnings).text : "");
}

static void add_row(struct side_view *view, enum tb_tone tone, const char *label)
{
    double fastest_ns = NAN;
    for (size_t i = 0; i < view->lane_count; i++)
        fastest_ns = fmin(fastest_ns, view->lanes[i].time_ns);
    tb_grid_add_cell(&view->grid, tone, label);
    for (size_t i = 0; i < view->lane_count; i++)
        add_lane_cells(view, &view->lanes[i], fastest_ns);
}

static void count_towards_mean(struct side_view *view)
{
    for (size_t i = 0; i < view->lane_count; i++) {
        if (!(view->lanes[i].time_ns > 0))
            return;
    }
    for (size_t i = 0; i < view->lane_count; i++)
        view->lanes[i].log_sum += log(view->lanes[i].time_ns);
    view->common_rows++;
}

static void add_mean_row(struct side_view *view)
{
    for (size_t i = 0; i < view->lane_count; i++) {
        view->lanes[i].record = NULL;
        view->lanes[i].time_ns = exp(view->lanes[i].log_sum / (double)view->common_rows);
    }
    char *label = tb_format("geometric mean of %zu row%s", view->common_rows, tb_plural(view->common_rows));
    view->grid.failed |= !label;
    tb_grid_add_blank_row(&view->grid);
    add_row(view, TB_TONE_STRONG, label ? label : "");
    free(label);
}

void tb_table_write_side_by_side(struct tb_text *out, const struct tb_report *report, const struct tb_style *style)
{
    struct side_view view = {.style = style, .lane_count = report->device_count};
    view.lanes = tb_zeroed(view.lane_count, sizeof *view.lanes);
    if (!view.lanes) {
        out->failed = true;
        return;
    }
    tb_grid_add_column(&view.grid, "result", TB_ALIGN_LEFT);
    for (size_t i = 0; i < report->device_count; i++) {
        tb_grid_add_column(&view.grid, report->devices[i].id, TB_ALIGN_RIGHT);
        tb_grid_add_column(&view.grid, "", TB_ALIGN_RIGHT);
        tb_grid_add_column(&view.grid, "", TB_ALIGN_LEFT);
        tb_grid_add_column(&view.grid, "", TB_ALIGN_LEFT);
    }
    const struct tb_record *previous = NULL;
    for (size_t next = 0; next < report->record_count;) {
        const struct tb_record *record = &report->records[next];
        next = load_row(&view, report, next);
        if (row_was_skipped(&view))
            continue;
        tb_table_separate(&view.grid, previous, record);
        add_row(&view, TB_TONE_PLAIN, record->id);
        count_towards_mean(&view);
        previous = record;
    }
    if (view.common_rows > 0)
        add_mean_row(&view);
    tb_grid_finish(&view.grid, style, out);
    if (view.common_rows > 0) {
        tb_style_append(out, style, TB_TONE_FAINT,
                        "Wall times, and ratios to the fastest. --by result shows intervals, rates and speed-ups.");
        tb_text_append(out, "\n");
    }
    tb_text_append(out, previous ? "\n" : "");
    free(view.lanes);
}
