#include "backends/backend.h"

const struct tb_backend tb_opencl_backend = {.name = "opencl", .alias = NULL};
