/* A context's streams, lent out oldest first. Any thread may take and return one; the context must be current.
 *
 * Streams are not equally quick: on an H200 with driver 580, a small copy up, kernel and copy down can take 12.5 us on
 * a process's first stream and 19.3 us on its second. With new streams for each plan, its times would depend on which
 * plans had come before it. */
#ifndef TB_BACKENDS_CUDA_STREAMS_H
#define TB_BACKENDS_CUDA_STREAMS_H

#include "backends/cuda/api.h"

#include <stdatomic.h>

/* As many as the driver has hardware queues by default. Further streams last only while they are lent. */
enum { TB_CUDA_KEPT_STREAMS = 8 };

struct tb_cuda_kept_stream {
    atomic_bool lent;
    CUstream stream; /* NULL until it is first lent. */
};

/* Zeroed to begin with. */
struct tb_cuda_streams {
    struct tb_cuda_kept_stream kept[TB_CUDA_KEPT_STREAMS];
};

struct tb_cuda_loan {
    CUstream stream;
    struct tb_cuda_kept_stream *kept; /* Or NULL. */
};

/* The loan is to be returned even if this fails. */
enum tb_status tb_cuda_streams_lend(struct tb_cuda_streams *streams, struct tb_cuda_loan *loan, struct tb_error *error);
/* Accepts a zeroed loan. */
void tb_cuda_streams_take_back(const struct tb_cuda_loan *loan);
/* Once all have been returned. */
void tb_cuda_streams_release(struct tb_cuda_streams *streams);

#endif
