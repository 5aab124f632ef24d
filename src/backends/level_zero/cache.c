/* An entry is named by its key's hash. It holds a header, the whole key, so that keys with one hash are not confused,
 * and the value. */
#include "backends/level_zero/cache.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ENTRY_BYTES = 256 << 20 };

struct header {
    uint64_t key_bytes;
    uint64_t value_hash;
};

/* To free. NULL if there is nowhere to keep it. */
static char *entry_path(const struct tb_text *key)
{
    const char *root = getenv("XDG_CACHE_HOME");
    const char *below = "";
    if (!root || root[0] != '/') {
        root = getenv("HOME");
        below = "/.cache";
    }
    if (!root || root[0] != '/')
        return NULL;
    return tb_format("%s%s/tbench/spirv/%016" PRIx64, root, below, tb_hash(TB_HASH_START, key->data, key->length));
}

static bool unpack(const struct tb_text *entry, const struct tb_text *key, struct tb_text *value)
{
    struct header header;
    size_t value_at = sizeof header + key->length;
    if (entry->length <= value_at)
        return false;
    memcpy(&header, entry->data, sizeof header);
    if (header.key_bytes != key->length || memcmp(entry->data + sizeof header, key->data, key->length) != 0 ||
        header.value_hash != tb_hash(TB_HASH_START, entry->data + value_at, entry->length - value_at))
        return false;
    tb_text_append_bytes(value, entry->data + value_at, entry->length - value_at);
    return !value->failed;
}

bool tb_ze_cache_load(const struct tb_text *key, struct tb_text *value)
{
    char *path = entry_path(key);
    struct tb_text entry = {0};
    bool found = path && tb_file_read(path, MAX_ENTRY_BYTES, &entry, NULL) == TB_OK && unpack(&entry, key, value);
    tb_text_release(&entry);
    free(path);
    return found;
}

void tb_ze_cache_store(const struct tb_text *key, const struct tb_text *value)
{
    const struct header header = {key->length, tb_hash(TB_HASH_START, value->data, value->length)};
    struct tb_text entry = {0};
    tb_text_append_bytes(&entry, &header, sizeof header);
    tb_text_append_bytes(&entry, key->data, key->length);
    tb_text_append_bytes(&entry, value->data, value->length);
    char *path = entry_path(key);
    char *folder = path ? tb_path_beside(path, ".") : NULL;
    if (folder && !entry.failed && tb_folder_create(folder, NULL) == TB_OK)
        tb_file_replace(path, entry.data, entry.length, NULL);
    free(folder);
    free(path);
    tb_text_release(&entry);
}
