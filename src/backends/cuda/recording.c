/* Replay through CUDA graphs. */
#include "backends/cuda/cuda.h"

#include <stdlib.h>

struct recording {
    const struct tb_cuda_context *context;
    CUgraphExec executable;
};

enum tb_status tb_cuda_record_begin(struct tb_queue *queue, struct tb_error *error)
{
    const struct tb_cuda_queue *self = (struct tb_cuda_queue *)queue;
    enum tb_status status = tb_cuda_enter(self->context, error);
    if (status != TB_OK)
        return status;
    /* The default mode would make other threads' allocations fail while this one records. */
    return TB_CU_CALL(error, StreamBeginCapture, self->loan.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

enum tb_status tb_cuda_record_end(struct tb_queue *queue, struct tb_recording **recording, struct tb_error *error)
{
    const struct tb_cuda_queue *owner = (struct tb_cuda_queue *)queue;
    CUgraph graph = NULL;
    enum tb_status status = TB_CU_CALL(error, StreamEndCapture, owner->loan.stream, &graph);
    if (status != TB_OK)
        return status;
    struct recording *self = malloc(sizeof *self);
    status =
        self ? TB_CU_CALL(error, GraphInstantiateWithFlags, &self->executable, graph, 0) : tb_error_no_memory(error);
    tb_cu.GraphDestroy(graph);
    if (status != TB_OK) {
        free(self);
        return status;
    }
    self->context = owner->context;
    *recording = (struct tb_recording *)self;
    return TB_OK;
}

enum tb_status tb_cuda_replay(struct tb_queue *queue, struct tb_recording *recording, struct tb_error *error)
{
    const struct tb_cuda_queue *self = (struct tb_cuda_queue *)queue;
    enum tb_status status = tb_cuda_enter(self->context, error);
    return status == TB_OK
               ? TB_CU_CALL(error, GraphLaunch, ((struct recording *)recording)->executable, self->loan.stream)
               : status;
}

void tb_cuda_recording_destroy(struct tb_recording *recording)
{
    struct recording *self = (struct recording *)recording;
    tb_cuda_enter(self->context, NULL);
    tb_cu.GraphExecDestroy(self->executable);
    free(self);
}
