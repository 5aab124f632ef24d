#include "backends/cuda/nvrtc_api.h"

#include "base/library.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 15, MAX_ARCHITECTURES = 128 };

static const struct tb_symbol symbols[] = {
#define X(name) {"nvrtc" #name, offsetof(struct tb_nvrtc, name), false},
    TB_NVRTC_SYMBOLS(X)
#undef X
};

static void load_from(struct tb_nvrtc *nvrtc, const char *prefix, int major)
{
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s%slibnvrtc.so.%d", prefix, *prefix ? "/lib64/" : "", major);
    if (tb_library_load(file, symbols, TB_COUNT(symbols), nvrtc, NULL) == TB_OK) {
        void *inside = NULL;
        Dl_info library;
        memcpy(&inside, &nvrtc->CreateProgram, sizeof inside);
        nvrtc->path = dladdr(inside, &library) ? library.dli_fname : "";
    }
}

/* The toolkit's installer does not always tell the dynamic linker where it is. */
static void load(struct tb_nvrtc *nvrtc, int major)
{
    const char *const prefixes[] = {"", getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda", "/opt/cuda"};
    for (size_t i = 0; i < TB_COUNT(prefixes) && !nvrtc->path; i++)
        if (prefixes[i])
            load_from(nvrtc, prefixes[i], major);
}

static bool builds_for(const struct tb_nvrtc *nvrtc, int architecture)
{
    int count = 0;
    int supported[MAX_ARCHITECTURES];
    if (nvrtc->GetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
        nvrtc->GetSupportedArchs(supported) != NVRTC_SUCCESS)
        return false;
    for (int i = 0; i < count; i++)
        if (supported[i] == architecture)
            return true;
    return false;
}

const struct tb_nvrtc *tb_nvrtc_find(int driver_version, int architecture)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct tb_nvrtc versions[NEWEST_MAJOR - OLDEST_MAJOR + 1];
    const struct tb_nvrtc *found = NULL;
    pthread_mutex_lock(&lock);
    for (int major = TB_MIN(driver_version / 1000, NEWEST_MAJOR); major >= OLDEST_MAJOR && !found; major--) {
        struct tb_nvrtc *nvrtc = &versions[major - OLDEST_MAJOR];
        load(nvrtc, major);
        if (nvrtc->path && builds_for(nvrtc, architecture))
            found = nvrtc;
    }
    pthread_mutex_unlock(&lock);
    return found;
}
