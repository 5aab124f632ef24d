/* Replay through CUDA graphs. A struct tb_recording is a CUgraphExec. */
#include "backends/cuda/cuda.h"

enum tb_status tb_cuda_record_begin(struct tb_queue *queue, struct tb_error *error)
{
    const struct tb_cuda_queue *self = (struct tb_cuda_queue *)queue;
    enum tb_status status = tb_cuda_enter(self->context, error);
    if (status != TB_OK)
        return status;
    /* The default mode would make other threads' allocations fail while this one records. */
    return TB_CU_CALL(error, StreamBeginCapture, self->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

enum tb_status tb_cuda_record_end(struct tb_queue *queue, struct tb_recording **recording, struct tb_error *error)
{
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    enum tb_status status = TB_CU_CALL(error, StreamEndCapture, ((struct tb_cuda_queue *)queue)->stream, &graph);
    if (status != TB_OK)
        return status;
    status = TB_CU_CALL(error, GraphInstantiateWithFlags, &executable, graph, 0);
    tb_cu.GraphDestroy(graph);
    if (status == TB_OK)
        *recording = (struct tb_recording *)executable;
    return status;
}

enum tb_status tb_cuda_replay(struct tb_queue *queue, struct tb_recording *recording, struct tb_error *error)
{
    const struct tb_cuda_queue *self = (struct tb_cuda_queue *)queue;
    enum tb_status status = tb_cuda_enter(self->context, error);
    return status == TB_OK ? TB_CU_CALL(error, GraphLaunch, (CUgraphExec)recording, self->stream) : status;
}

void tb_cuda_recording_destroy(struct tb_recording *recording)
{
    tb_cu.GraphExecDestroy((CUgraphExec)recording);
}
