/* What a folder holds. */
#ifndef TB_BASE_FOLDER_H
#define TB_BASE_FOLDER_H

#include "base/error.h"
#include "base/memory.h"

struct tb_folder_listing {
    const char **paths; /* Each begins with the folder's own. */
    size_t count;
};

bool tb_is_folder(const char *path);

/* The files with this extension, in any letter case, sorted by their bytes. Hidden ones are left out. The listing
 * lives in `arena`. */
enum tb_status tb_folder_list(const char *folder, const char *extension, struct tb_arena *arena,
                              struct tb_folder_listing *listing, struct tb_error *error);

#endif
