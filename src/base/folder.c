#include "base/folder.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool tb_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_file(const char *folder, const char *name, struct tb_arena *arena, struct tb_folder_listing *listing)
{
    const char *kept = tb_arena_adopt(arena, tb_format("%s%s%s", folder, *tb_path_name(folder) ? "/" : "", name));
    if (kept && !tb_is_folder(kept))
        listing->paths[listing->count++] = kept;
    return kept != NULL;
}

enum tb_status tb_folder_list(const char *folder, const char *extension, struct tb_arena *arena,
                              struct tb_folder_listing *listing, struct tb_error *error)
{
    *listing = (struct tb_folder_listing){0};
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0 && errno == ENOMEM)
        return tb_error_no_memory(error);
    if (count < 0)
        return tb_error_set(error, TB_IO, "cannot read the folder %s: %s", folder, strerror(errno));
    listing->paths = tb_arena_alloc(arena, (size_t)count, sizeof *listing->paths);
    bool listed = listing->paths != NULL;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (listed && name[0] != '.' && tb_equal_ignoring_case(tb_path_extension(name), extension))
            listed = add_file(folder, name, arena, listing);
        free(entries[i]);
    }
    free(entries);
    return listed ? TB_OK : tb_error_no_memory(error);
}
