#include "backends/opencl/pocl.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tb_pocl_queue *queues;

void tb_pocl_add_queue(struct tb_pocl_queue *self, cl_command_queue queue)
{
    pthread_mutex_lock(&lock);
    *self = (struct tb_pocl_queue){.queue = queue, .next = queues};
    queues = self;
    pthread_mutex_unlock(&lock);
}

void tb_pocl_remove_queue(struct tb_pocl_queue *self)
{
    pthread_mutex_lock(&lock);
    struct tb_pocl_queue **link = &queues;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    pthread_mutex_unlock(&lock);
}

void tb_pocl_begin_launch(struct tb_pocl_queue *self, uint64_t name_hash, size_t width)
{
    size_t slot = name_hash % TB_POCL_KERNEL_SLOTS;
    pthread_mutex_lock(&lock);
    for (struct tb_pocl_queue *other = queues; other; other = other->next) {
        if (other != self && other->widths[slot] != 0 && other->widths[slot] != width) {
            /* A failure here is that queue's, and its owner's wait reports it. */
            tb_cl.Finish(other->queue);
            memset(other->widths, 0, sizeof other->widths);
        }
    }
    self->widths[slot] = self->widths[slot] == 0 || self->widths[slot] == width ? width : SIZE_MAX;
}

void tb_pocl_end_launch(void)
{
    pthread_mutex_unlock(&lock);
}

void tb_pocl_mark_idle(struct tb_pocl_queue *self)
{
    pthread_mutex_lock(&lock);
    memset(self->widths, 0, sizeof self->widths);
    pthread_mutex_unlock(&lock);
}
