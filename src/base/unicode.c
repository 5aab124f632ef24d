#include "base/unicode.h"

#include <errno.h>
#include <fnmatch.h>
#include <iconv.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>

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
    if (character < 0x80) {
        tb_text_append_bytes(out, &(char){(char)character}, 1);
        return;
    }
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

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Gives the locale for this thread to go back to. */
static locale_t enter_utf8_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8_locale);
    return uselocale(utf8_locale);
}

size_t tb_unicode_width(uint32_t character)
{
    locale_t before = enter_utf8_locale();
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

bool tb_unicode_matches(const char *glob, const char *text)
{
    if (is_ascii(text))
        return fnmatch(glob, text, 0) == 0;
    locale_t before = enter_utf8_locale();
    bool matches = fnmatch(glob, text, 0) == 0;
    uselocale(before);
    return matches;
}

const char *tb_unicode_encoding(const char *bytes, size_t size_bytes)
{
    if (size_bytes >= 4 && !bytes[0] && !bytes[1])
        return "UTF-32BE";
    if (size_bytes >= 4 && !bytes[2] && !bytes[3])
        return "UTF-32LE";
    if (size_bytes >= 2 && (!bytes[0] || memcmp(bytes, "\xFE\xFF", 2) == 0))
        return "UTF-16BE";
    if (size_bytes >= 2 && (!bytes[1] || memcmp(bytes, "\xFF\xFE", 2) == 0))
        return "UTF-16LE";
    return "UTF-8";
}

static bool convert(struct tb_text *out, const char *encoding, const char *bytes, size_t size_bytes)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        out->failed |= errno == ENOMEM;
        return false;
    }
    char *in = (char *)bytes;
    for (bool more = true; more;) {
        char block[4096];
        char *end = block;
        size_t room = sizeof block;
        more = iconv(converter, &in, &size_bytes, &end, &room) == (size_t)-1 && errno == E2BIG;
        tb_text_append_bytes(out, block, sizeof block - room);
    }
    iconv_close(converter);
    return size_bytes == 0;
}

bool tb_unicode_decode(struct tb_text *out, const char *bytes, size_t size_bytes)
{
    static const char mark[] = "\xEF\xBB\xBF";
    const char *encoding = tb_unicode_encoding(bytes, size_bytes);
    const bool as_it_is = strcmp(encoding, "UTF-8") == 0;
    const size_t start = out->length;
    tb_text_append_bytes(out, bytes, as_it_is ? size_bytes : 0);
    const bool whole = as_it_is || convert(out, encoding, bytes, size_bytes);
    if (out->failed)
        return false;
    /* A file that has been through two editors can have two marks. */
    const char *text = out->data + start;
    while (strncmp(text, mark, strlen(mark)) == 0)
        text += strlen(mark);
    out->length -= (size_t)(text - (out->data + start));
    memmove(out->data + start, text, out->length - start + 1);
    return whole;
}
