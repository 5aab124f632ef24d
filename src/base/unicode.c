#include "base/unicode.h"

/* By the number of bytes after the first: that byte's mark, and the least character that needs so many. */
static const unsigned char lead_marks[] = {0x00, 0xC0, 0xE0, 0xF0, 0xF8};
static const uint32_t least_characters[] = {0, 0x80, 0x800, 0x10000};

uint32_t tb_unicode_next(const char **text)
{
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    size_t more = 0;
    while (more < 4 && bytes[0] >= lead_marks[more + 1])
        more++;
    if (more == 0 || more == 4)
        return TB_UNICODE_REPLACEMENT;
    uint32_t character = (uint32_t)(bytes[0] - lead_marks[more]);
    for (size_t i = 1; i <= more; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return TB_UNICODE_REPLACEMENT;
        character = character << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = character >= 0xD800 && character <= 0xDFFF;
    if (character < least_characters[more] || character > 0x10FFFF || surrogate)
        return TB_UNICODE_REPLACEMENT;
    *text += more;
    return character;
}

void tb_unicode_append(struct tb_text *out, uint32_t character)
{
    size_t more = 0;
    while (more < 3 && character >= least_characters[more + 1])
        more++;
    unsigned char bytes[4];
    for (size_t i = more; i > 0; i--, character >>= 6)
        bytes[i] = (unsigned char)(0x80 | (character & 0x3F));
    bytes[0] = (unsigned char)(lead_marks[more] | character);
    tb_text_append_bytes(out, bytes, more + 1);
}

void tb_unicode_append_repaired(struct tb_text *out, const char *text)
{
    tb_text_append(out, "");
    while (*text)
        tb_unicode_append(out, tb_unicode_next(&text));
}
