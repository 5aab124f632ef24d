#include "source/language.h"

#include "base/file.h"
#include "base/memory.h"

bool tb_language_of_path(const char *path, enum tb_language *language)
{
    static const char *const extensions[] = {
        [TB_LANGUAGE_OPENCL_C] = ".cl", [TB_LANGUAGE_CUDA] = ".cu",   [TB_LANGUAGE_PTX] = ".ptx",
        [TB_LANGUAGE_CUBIN] = ".cubin", [TB_LANGUAGE_SPIRV] = ".spv",
    };
    for (size_t i = 0; i < TB_COUNT(extensions); i++) {
        if (tb_equal_ignoring_case(tb_path_extension(path), extensions[i])) {
            *language = (enum tb_language)i;
            return true;
        }
    }
    return false;
}
