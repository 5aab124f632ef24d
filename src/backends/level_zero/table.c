#include "backends/backend.h"

const struct tb_backend tb_level_zero_backend = {.name = "level-zero", .alias = "spirv"};
