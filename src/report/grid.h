/* Rows of text in aligned columns. Running out of memory is sticky, and shows in the text that the grid is written to.
 */
#ifndef TB_REPORT_GRID_H
#define TB_REPORT_GRID_H

#include "base/memory.h"
#include "report/style.h"

enum tb_align { TB_ALIGN_LEFT, TB_ALIGN_RIGHT };

/* Starts zeroed. Add every column, then the cells, row by row. */
struct tb_grid {
    struct tb_grid_column *columns;
    size_t column_count;
    struct tb_grid_cell *cells;
    size_t cell_count;
    struct tb_arena strings;
    bool failed;
};

/* A column whose cells are all empty is left out. The title is borrowed. */
void tb_grid_add_column(struct tb_grid *grid, const char *title, enum tb_align align);
/* The text is copied. */
void tb_grid_add_cell(struct tb_grid *grid, enum tb_tone tone, const char *text);
void tb_grid_add_blank_row(struct tb_grid *grid);

/* Appends the titles and the rows, if there are any, and releases the grid. */
void tb_grid_finish(struct tb_grid *grid, const struct tb_style *style, struct tb_text *out);

#endif
