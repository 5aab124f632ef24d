/* Finds clang and llvm-spirv in PATH. They must be of one LLVM version, since bitcode goes from one to the other. */
#ifndef TB_BACKENDS_LEVEL_ZERO_TOOLCHAIN_H
#define TB_BACKENDS_LEVEL_ZERO_TOOLCHAIN_H

#include "base/error.h"

#include <limits.h>

struct tb_ze_tool {
    char path[PATH_MAX];
    /* These change when the tool does. */
    int64_t size_bytes;
    int64_t modified_ns;
};

struct tb_ze_toolchain {
    struct tb_ze_tool clang, translator;
    int version;
};

typedef enum tb_status tb_ze_toolchain_trial(const struct tb_ze_toolchain *toolchain, struct tb_error *error);

/* Gives the first pair that passes `trial`: those with a version in their names, newest first, then the plain names.
 * TBENCH_LLVM_VERSION, if set, allows only that version. TB_UNSUPPORTED, with what to install, if none passes.
 * A trial that could not be held, for want of memory or of a process, ends the search with its own error. */
enum tb_status tb_ze_toolchain_find(tb_ze_toolchain_trial *trial, struct tb_ze_toolchain *toolchain,
                                    struct tb_error *error);

#endif
