#ifndef TB_BACKENDS_OPENCL_LOG_H
#define TB_BACKENDS_OPENCL_LOG_H

#include "base/text.h"

/* NVIDIA's compiler ignores #line, and reports places in the text that it was given as "<kernel>:LINE:". This appends
 * `log` with each such place as the #line directives in `source` have it. */
void tb_opencl_relocate_log(struct tb_text *out, const char *log, const char *source);

#endif
