/* The header of NumPy's .npy format, versions 1 to 3. */
#ifndef TB_BASE_NPY_H
#define TB_BASE_NPY_H

#include "base/text.h"

/* More axes than this, each longer than 1, would overflow the length. */
enum { TB_NPY_MAX_AXES = 63 };

struct tb_npy_header {
    size_t size_bytes; /* The elements start here. */
    enum tb_type type;
    bool big_endian;
    bool fortran_order;
    int64_t length;                /* Of all axes together. */
    int64_t axes[TB_NPY_MAX_AXES]; /* Only those longer than 1: no other affects the order. */
    size_t axis_count;
};

/* Reads the start of a file of `size_bytes`. TB_INVALID if it is damaged, or its type is none of ours. */
enum tb_status tb_npy_header_read(const char *bytes, size_t size_bytes, struct tb_npy_header *header,
                                  struct tb_error *error);
/* For a one-dimensional, little-endian array. */
void tb_npy_header_append(struct tb_text *text, enum tb_type type, int64_t length);

#endif
