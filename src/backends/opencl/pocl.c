#include "backends/opencl/pocl.h"

#include <pthread.h>

/* Launches that agree with every other queue share it. One that does not has it alone, as do changes to the list. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static struct tb_pocl_queue *queues;

void tb_pocl_add_queue(struct tb_pocl_queue *self, cl_command_queue queue)
{
    pthread_rwlock_wrlock(&lock);
    *self = (struct tb_pocl_queue){.queue = queue, .next = queues};
    queues = self;
    pthread_rwlock_unlock(&lock);
}

void tb_pocl_remove_queue(struct tb_pocl_queue *self)
{
    pthread_rwlock_wrlock(&lock);
    struct tb_pocl_queue **link = &queues;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    pthread_rwlock_unlock(&lock);
}

/* Says what this queue is about to launch, and only then looks for a queue at odds with that. Of two that disagree at
 * the same moment, at least one therefore sees the other. */
static struct tb_pocl_queue *find_rival(struct tb_pocl_queue *self, size_t slot, size_t width)
{
    const size_t own = self->widths[slot];
    self->widths[slot] = own == 0 || own == width ? width : SIZE_MAX;
    for (struct tb_pocl_queue *other = queues; other; other = other->next) {
        const size_t theirs = other->widths[slot];
        if (other != self && theirs != 0 && theirs != width)
            return other;
    }
    return NULL;
}

void tb_pocl_begin_launch(struct tb_pocl_queue *self, uint64_t name_hash, size_t width)
{
    const size_t slot = name_hash % TB_POCL_KERNEL_SLOTS;
    pthread_rwlock_rdlock(&lock);
    if (!find_rival(self, slot, width))
        return;
    pthread_rwlock_unlock(&lock);
    pthread_rwlock_wrlock(&lock);
    for (struct tb_pocl_queue *rival; (rival = find_rival(self, slot, width));) {
        /* A failure here is that queue's, and its owner's wait reports it. */
        tb_cl.Finish(rival->queue);
        tb_pocl_mark_idle(rival);
    }
}

void tb_pocl_end_launch(void)
{
    pthread_rwlock_unlock(&lock);
}

void tb_pocl_mark_idle(struct tb_pocl_queue *self)
{
    for (size_t slot = 0; slot < TB_POCL_KERNEL_SLOTS; slot++)
        atomic_store_explicit(&self->widths[slot], 0, memory_order_release);
}
