#include "backends/cuda/streams.h"

enum tb_status tb_cuda_streams_lend(struct tb_cuda_streams *streams, struct tb_cuda_loan *loan, struct tb_error *error)
{
    *loan = (struct tb_cuda_loan){0};
    for (size_t i = 0; !loan->kept && i < TB_CUDA_KEPT_STREAMS; i++)
        if (!atomic_exchange(&streams->kept[i].lent, true))
            *loan = (struct tb_cuda_loan){streams->kept[i].stream, &streams->kept[i]};
    return loan->stream ? TB_OK : TB_CU_CALL(error, StreamCreate, &loan->stream, CU_STREAM_NON_BLOCKING);
}

void tb_cuda_streams_take_back(const struct tb_cuda_loan *loan)
{
    if (loan->kept) {
        loan->kept->stream = loan->stream;
        atomic_store(&loan->kept->lent, false);
    } else if (loan->stream) {
        tb_cu.StreamDestroy(loan->stream);
    }
}

void tb_cuda_streams_release(struct tb_cuda_streams *streams)
{
    for (size_t i = 0; i < TB_CUDA_KEPT_STREAMS; i++)
        if (streams->kept[i].stream)
            tb_cu.StreamDestroy(streams->kept[i].stream);
}
