/* Holds a stream still while the host enqueues, so that events round a command time the command alone. On an idle
 * stream the first event would be taken at once, and the time would include the host's launch.
 *
 * The hold is a kernel that spins on a word of host memory. It gives up after a few milliseconds, because a call made
 * behind it may itself wait for the stream: loading a kernel does, and so does another thread's cuMemFree. */
#ifndef TB_BACKENDS_CUDA_HOLD_H
#define TB_BACKENDS_CUDA_HOLD_H

#include "backends/cuda/api.h"

/* For one stream at a time. The context must be current for all but tb_cuda_hold_end. */
struct tb_cuda_hold;

enum tb_status tb_cuda_hold_create(struct tb_cuda_hold **hold, struct tb_error *error);
void tb_cuda_hold_destroy(struct tb_cuda_hold *hold);

enum tb_status tb_cuda_hold_begin(struct tb_cuda_hold *hold, CUstream stream, struct tb_error *error);
/* Lets the stream run. Does nothing if it is not held. */
void tb_cuda_hold_end(struct tb_cuda_hold *hold);

#endif
