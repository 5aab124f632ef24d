#include "backends/backend.h"

const struct tb_backend tb_cuda_backend = {.name = "cuda", .alias = "ptx"};
