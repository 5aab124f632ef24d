/* Reading signatures from text. A kernel whose signature is not sure is left out. */
#ifndef TB_SOURCE_READER_H
#define TB_SOURCE_READER_H

#include "source/parse/outline.h"
#include "source/signature.h"

/* In a job's arena. */
struct tb_signatures {
    struct tb_signature *items;
    size_t count;
};

/* OpenCL C or CUDA C++. */
struct tb_signatures tb_signatures_of_outline(struct tb_job *job, struct tb_outline *outline,
                                              enum tb_language language);
struct tb_signatures tb_signatures_of_ptx(struct tb_job *job, const char *text, size_t size_bytes);

/* Keeps in `signatures` only what also holds for `other`, which is another reading of the same source. */
void tb_signatures_intersect(struct tb_job *job, struct tb_signatures *signatures, const struct tb_signatures *other);

#endif
