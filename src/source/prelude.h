/* OpenCL C's types and built-ins in CUDA C++, from the .cuh files in kernels/cuda.
 *
 * Compiling all of it would cost more than most kernels do, so it comes in parts. A part starts at one or more lines
 * of "//: NAME..." that list what it defines, and may use any earlier part. "NAME#" stands for NAME and any digits. */
#ifndef TB_SOURCE_PRELUDE_H
#define TB_SOURCE_PRELUDE_H

#include "source/job.h"

struct tb_prelude;

/* NULL if memory ran out. */
struct tb_prelude *tb_prelude_read(struct tb_job *job);
bool tb_prelude_has(const struct tb_prelude *prelude, const char *name);
/* Appends the parts that `code` needs. */
void tb_prelude_write(struct tb_prelude *prelude, const char *code, struct tb_text *out);

#endif
