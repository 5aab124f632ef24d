#include "cli/installed.h"

#include "base/file.h"
#include "base/folder.h"

#include <limits.h>
#include <stdlib.h>

const char *tb_installed_suites_folder(void)
{
    const char *chosen = getenv("TBENCH_SUITES");
    if (chosen && *chosen)
        return chosen;

    static char path[PATH_MAX];
    char *beside = realpath("/proc/self/exe", path) ? tb_path_beside(path, "../share/" PACKAGE "/suites") : NULL;
    bool found = beside && realpath(beside, path) && tb_is_folder(path);
    free(beside);
    return found ? path : TB_DATA_DIR "/suites";
}
