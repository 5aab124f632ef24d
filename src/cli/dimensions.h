/* Guesses how many dimensions a kernel is meant to be launched in, which no signature says. */
#ifndef TB_CLI_DIMENSIONS_H
#define TB_CLI_DIMENSIONS_H

#include "base/error.h"

/* 1 to 3: the highest that the kernel asks about, itself or through functions and macros, in OpenCL C, CUDA C++ or PTX
 * `text`. It is 1 where the text cannot be read. */
enum tb_status tb_dimensions_guess(const char *text, size_t size_bytes, const char *kernel, int *dimensions,
                                   struct tb_error *error);

#endif
