#include "cli/installed.h"

#include "base/file.h"
#include "base/folder.h"

#include <limits.h>
#include <stdlib.h>

static bool find_from_program(const char *relative, char path[PATH_MAX])
{
    char *beside = realpath("/proc/self/exe", path) ? tb_path_beside(path, relative) : NULL;
    bool found = beside && realpath(beside, path) && tb_is_folder(path);
    free(beside);
    return found;
}

const char *tb_installed_suites_folder(void)
{
    const char *chosen = getenv("TBENCH_SUITES");
    if (chosen && *chosen)
        return chosen;
    static char path[PATH_MAX];
    if (find_from_program("../share/" PACKAGE "/suites", path))
        return path;
    if (find_from_program("../src/cli", path) && find_from_program("../suites", path))
        return path;
    return TB_DATA_DIR "/suites";
}
