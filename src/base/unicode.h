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

/* These two read UTF-8 whatever the user's locale, if the system has C.UTF-8. */

/* The columns that a terminal gives it; 1 if that is not known. */
size_t tb_unicode_width(uint32_t character);
/* As fnmatch with no flags, so `?` is one character. */
bool tb_unicode_matches(const char *glob, const char *text);

/* Of a file that starts with a byte order mark or an ASCII character: "UTF-8", "UTF-16LE" and so on. */
const char *tb_unicode_encoding(const char *bytes, size_t size_bytes);
/* Appends such a file as UTF-8, less the mark. UTF-8 is taken as it is, valid or not; another encoding is taken as far
 * as it is valid, and the result is false if that was not to its end. */
bool tb_unicode_decode(struct tb_text *out, const char *bytes, size_t size_bytes);

#endif
