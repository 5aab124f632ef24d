/* Text that may not be UTF-8, such as a driver's strings and the names of files. */
#ifndef TB_BASE_UNICODE_H
#define TB_BASE_UNICODE_H

#include "base/text.h"

enum { TB_UNICODE_REPLACEMENT = 0xFFFD };

/* Reads the character at `*text`, which is not the NUL, and moves past it. A byte that starts no valid character reads
 * as TB_UNICODE_REPLACEMENT. */
uint32_t tb_unicode_next(const char **text);
void tb_unicode_append(struct tb_text *out, uint32_t character);
/* Appends `text` as valid UTF-8. */
void tb_unicode_append_repaired(struct tb_text *out, const char *text);

#endif
