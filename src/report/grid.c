#include "report/grid.h"

#include <stdlib.h>

enum { GAP = 2 };

struct tb_grid_column {
    const char *title;
    enum tb_align align;
    size_t width; /* Of its widest cell. */
};

struct tb_grid_cell {
    const char *text;
    enum tb_tone tone;
};

void tb_grid_add_column(struct tb_grid *grid, const char *title, enum tb_align align)
{
    struct tb_grid_column *columns = tb_list_grow(grid->columns, grid->column_count, sizeof *columns);
    grid->failed |= !columns;
    if (!columns)
        return;
    grid->columns = columns;
    columns[grid->column_count++] = (struct tb_grid_column){.title = title, .align = align};
}

void tb_grid_add_cell(struct tb_grid *grid, enum tb_tone tone, const char *text)
{
    const char *copy = *text ? tb_arena_string(&grid->strings, text) : "";
    struct tb_grid_cell *cells = NULL;
    if (copy && !grid->failed)
        cells = tb_list_grow(grid->cells, grid->cell_count, sizeof *cells);
    grid->failed |= !cells;
    if (!cells)
        return;
    struct tb_grid_column *column = &grid->columns[grid->cell_count % grid->column_count];
    size_t width = tb_style_width(text);
    column->width = TB_MAX(column->width, width);
    grid->cells = cells;
    cells[grid->cell_count++] = (struct tb_grid_cell){copy, tone};
}

void tb_grid_add_blank_row(struct tb_grid *grid)
{
    for (size_t i = 0; i < grid->column_count; i++)
        tb_grid_add_cell(grid, TB_TONE_PLAIN, "");
}

/* With no `cells`, the titles. Spaces are owed until text follows them, so that no line ends in one. */
static void write_row(const struct tb_grid *grid, const struct tb_grid_cell *cells, const struct tb_style *style,
                      struct tb_text *out)
{
    size_t owed = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct tb_grid_column *column = &grid->columns[i];
        if (column->width == 0)
            continue;
        struct tb_grid_cell cell = cells ? cells[i] : (struct tb_grid_cell){column->title, TB_TONE_STRONG};
        size_t title_width = tb_style_width(column->title);
        size_t slack = TB_MAX(column->width, title_width) - tb_style_width(cell.text);
        size_t before = column->align == TB_ALIGN_RIGHT ? slack : 0;
        owed += before;
        if (*cell.text) {
            tb_text_printf(out, "%*s", (int)owed, "");
            tb_style_append(out, style, cell.tone, cell.text);
            owed = 0;
        }
        owed += slack - before + GAP;
    }
    tb_text_append(out, "\n");
}

void tb_grid_finish(struct tb_grid *grid, const struct tb_style *style, struct tb_text *out)
{
    out->failed |= grid->failed;
    if (grid->cell_count > 0 && !grid->failed) {
        write_row(grid, NULL, style, out);
        for (size_t first = 0; first + grid->column_count <= grid->cell_count; first += grid->column_count)
            write_row(grid, grid->cells + first, style, out);
    }
    free(grid->columns);
    free(grid->cells);
    tb_arena_release(&grid->strings);
    *grid = (struct tb_grid){0};
}
