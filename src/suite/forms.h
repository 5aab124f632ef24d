/* What the files of tables share. */
#ifndef TB_SUITE_FORMS_H
#define TB_SUITE_FORMS_H

#include "suite/reader.h"

#define TB_EXPR_KINDS (TB_KIND(STRING) | TB_KIND(INTEGER) | TB_KIND(REAL) | TB_KIND(BOOLEAN))
#define TB_FLAG_KINDS (TB_KIND(STRING) | TB_KIND(BOOLEAN))

/* What expressions may need, by when they are evaluated. */
enum {
    TB_BEFORE_ARRAYS = TB_NEED_DEVICE,
    TB_AT_START = TB_BEFORE_ARRAYS | TB_NEED_ARRAYS | TB_NEED_THREAD,
    TB_WHILE_RUNNING = TB_AT_START | TB_NEED_PLAN,
};

extern const struct tb_word tb_flag_words[];

extern const struct tb_form tb_text_form; /* Checked, but not kept. */
extern const struct tb_form tb_name_form;
extern const struct tb_form tb_lines_form;
extern const struct tb_form tb_flag_form;
extern const struct tb_form tb_expr_form;
extern const struct tb_form tb_size_form;
extern const struct tb_form tb_contents_form;
extern const struct tb_form tb_steps_form;

#endif
