/* Compiled modules on disk, in tbench/spirv under $XDG_CACHE_HOME or ~/.cache. Any number of threads and processes may
 * use it at once. It only saves time: an entry that is damaged or cannot be written is a miss, never an error. */
#ifndef TB_BACKENDS_LEVEL_ZERO_CACHE_H
#define TB_BACKENDS_LEVEL_ZERO_CACHE_H

#include "base/text.h"

/* Appends what is stored under `key` to `value`. False if nothing is. */
bool tb_ze_cache_load(const struct tb_text *key, struct tb_text *value);
void tb_ze_cache_store(const struct tb_text *key, const struct tb_text *value);

#endif
