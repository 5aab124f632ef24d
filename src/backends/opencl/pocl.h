/* Keeps apart the launches that make PoCL abort.
 *
 * PoCL 3.1 and 5.0 keep one compiled copy of a kernel for each grid width, but release copies by group size alone.
 * With two widths of one kernel in flight they release the wrong one and abort in pocl_release_dlhandle_cache. One
 * in-order queue is safe, so before a launch this finishes every other queue that has the kernel at another width.
 * PoCL's list of copies belongs to the process, and so does the lock here. No other driver takes it. */
#ifndef TB_BACKENDS_OPENCL_POCL_H
#define TB_BACKENDS_OPENCL_POCL_H

#include "backends/opencl/api.h"

#include <stdatomic.h>

enum { TB_POCL_KERNEL_SLOTS = 32 };

struct tb_pocl_queue {
    cl_command_queue queue;
    struct tb_pocl_queue *next;
    /* By the hash of a kernel's name: the width in flight, 0 for none, or SIZE_MAX for several. */
    atomic_size_t widths[TB_POCL_KERNEL_SLOTS];
};

void tb_pocl_add_queue(struct tb_pocl_queue *self, cl_command_queue queue);
void tb_pocl_remove_queue(struct tb_pocl_queue *self);

/* Enqueue the launch between these two. `width` is the largest of its global sizes. */
void tb_pocl_begin_launch(struct tb_pocl_queue *self, uint64_t name_hash, size_t width);
void tb_pocl_end_launch(void);
/* After the queue has been finished. */
void tb_pocl_mark_idle(struct tb_pocl_queue *self);

#endif
