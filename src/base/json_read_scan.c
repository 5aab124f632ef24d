#include "base/json_read_scan.h"

#include "base/unicode.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define UTF8_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"

enum {
    LONGEST_NUMBER = 63, /* cJSON reads no more. */
    LONGEST_QUOTE = 40
};

struct scanner {
    struct tb_json_scan *scan;
    char *at;
    struct tb_place place; /* Of `at`. */
    struct tb_error *error;
};

#define refuse_at(scanner, where, ...) \
    ((scanner)->scan->fault = (where), tb_error_set((scanner)->error, TB_INVALID, __VA_ARGS__))
#define refuse(scanner, ...) refuse_at(scanner, (scanner)->place, __VA_ARGS__)

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static void advance(struct scanner *scanner, size_t size_bytes)
{
    for (const char *end = scanner->at + size_bytes; scanner->at < end; scanner->at++) {
        if (*scanner->at == '\n' || (*scanner->at == '\r' && scanner->at[1] != '\n'))
            scanner->place = (struct tb_place){scanner->place.line + 1, 1};
        else if (!continues_character(*scanner->at))
            scanner->place.column++;
    }
}

static void blank(struct scanner *scanner, size_t size_bytes)
{
    advance(scanner, size_bytes);
    memset(scanner->at - size_bytes, ' ', size_bytes);
}

/* ---- Decoding ---- */

/* JSON starts with an ASCII character, so without a byte order mark the zero bytes tell. */
static const char *encoding_of(const char *bytes, size_t size_bytes)
{
    if (size_bytes >= 4 && !bytes[0] && !bytes[1])
        return "UTF-32BE";
    if (size_bytes >= 4 && !bytes[2] && !bytes[3])
        return "UTF-32LE";
    if (size_bytes >= 2 && (!bytes[0] || memcmp(bytes, "\xFE\xFF", 2) == 0))
        return "UTF-16BE";
    if (size_bytes >= 2 && (!bytes[1] || memcmp(bytes, "\xFF\xFE", 2) == 0))
        return "UTF-16LE";
    return NULL;
}

/* Appends as much as is valid, and says whether that was all. */
static bool convert(const char *encoding, const char *bytes, size_t size_bytes, struct tb_text *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *in = (char *)bytes;
    for (bool more = true; more;) {
        char block[4096];
        char *out = block;
        size_t room = sizeof block;
        more = iconv(converter, &in, &size_bytes, &out, &room) == (size_t)-1 && errno == E2BIG;
        tb_text_append_bytes(text, block, sizeof block - room);
    }
    iconv_close(converter);
    return size_bytes == 0;
}

/* The bytes in the character at `text`; 0 for a NUL, or for what is overlong, a surrogate or otherwise not UTF-8. */
static size_t character_length(const char *text)
{
    if (!*text)
        return 0;
    const char *next = text;
    bool replaced = tb_unicode_next(&next) == TB_UNICODE_REPLACEMENT;
    return replaced && next == text + 1 ? 0 : (size_t)(next - text);
}

static enum tb_status decode(struct scanner *scanner, const char *bytes, size_t size_bytes)
{
    struct tb_text *text = &scanner->scan->text;
    const char *encoding = encoding_of(bytes, size_bytes);
    bool whole = !encoding || convert(encoding, bytes, size_bytes, text);
    tb_text_append_bytes(text, bytes, encoding ? 0 : size_bytes);
    if (text->failed)
        return tb_error_no_memory(scanner->error);

    scanner->at = text->data;
    while (starts_with(scanner->at, UTF8_MARK))
        scanner->at = (char *)memset(scanner->at, ' ', strlen(UTF8_MARK)) + strlen(UTF8_MARK);
    const char *end = scanner->at;
    for (size_t length = 1; length; end += length)
        length = character_length(end);
    bool valid = end == text->data + text->length;
    if (valid && whole)
        return TB_OK;
    advance(scanner, (size_t)(end - scanner->at));
    if (valid)
        return refuse(scanner, "invalid %s; save the file as UTF-8", encoding);
    if (!*end)
        return refuse(scanner, "a NUL byte: this is not a text file");
    return refuse(scanner, "invalid UTF-8 (byte 0x%02X); save the file as UTF-8", (unsigned char)*end);
}

/* ---- Tokens ---- */

static size_t word_length(const char *text)
{
    return strspn(text, DIGITS "+-._abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

static enum tb_status unexpected(struct scanner *scanner, const char *wanted)
{
    const char *at = scanner->at;
    if (!*at)
        return refuse(scanner, "expected %s, but the file ends", wanted);
    if ((unsigned char)*at < ' ' || *at == 0x7F)
        return refuse(scanner, "expected %s, not the control character 0x%02X", wanted, (unsigned)*at);
    size_t length = TB_MAX(word_length(at), character_length(at));
    return refuse(scanner, "expected %s, not `%.*s`", wanted, (int)TB_MIN(length, (size_t)LONGEST_QUOTE), at);
}

static enum tb_status skip_space(struct scanner *scanner)
{
    for (;;) {
        advance(scanner, strspn(scanner->at, " \t\r\n"));
        if (starts_with(scanner->at, NO_BREAK_SPACE)) {
            blank(scanner, strlen(NO_BREAK_SPACE));
        } else if (starts_with(scanner->at, "//") || *scanner->at == '#') {
            blank(scanner, strcspn(scanner->at, "\r\n"));
        } else if (starts_with(scanner->at, "/*")) {
            const char *end = strstr(scanner->at + 2, "*/");
            if (!end)
                return refuse(scanner, "this comment is never closed");
            blank(scanner, (size_t)(end + 2 - scanner->at));
        } else {
            return TB_OK;
        }
    }
}

/* The XXXX of a \uXXXX at `text`, or -1. */
static long code_unit(const char *text)
{
    char digits[5] = "";
    if (starts_with(text, "\\u"))
        memcpy(digits, text + 2, strnlen(text + 2, 4));
    return strspn(digits, DIGITS "abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static enum tb_status scan_escape(struct scanner *scanner)
{
    const size_t unit_bytes = strlen("\\uXXXX");
    const char *at = scanner->at;
    if (at[1] && strchr("\"\\/bfnrt", at[1])) {
        advance(scanner, 2);
        return TB_OK;
    }
    long unit = code_unit(at);
    if (unit < 0)
        return refuse(scanner, "invalid escape; write \\\\ for a backslash");
    if (unit == 0)
        return refuse(scanner, "text cannot hold \\u0000");
    bool surrogate = unit >= 0xD800 && unit < 0xE000;
    if (surrogate && (unit >= 0xDC00 || (code_unit(at + unit_bytes) & ~0x3FFL) != 0xDC00))
        return refuse(scanner, "%.6s is half of a surrogate pair", at);
    advance(scanner, surrogate ? 2 * unit_bytes : unit_bytes);
    return TB_OK;
}

static enum tb_status scan_string(struct scanner *scanner)
{
    const struct tb_place start = scanner->place;
    advance(scanner, 1);
    for (;;) {
        advance(scanner, strcspn(scanner->at, "\"\\\r\n"));
        if (*scanner->at == '"') {
            advance(scanner, 1);
            return TB_OK;
        }
        if (*scanner->at != '\\')
            return refuse_at(scanner, start, "this text has no closing quote on its line");
        enum tb_status status = scan_escape(scanner);
        if (status != TB_OK)
            return status;
    }
}

/* The length of the longest start of `text` that is a number by JSON's rules. */
static size_t number_length(const char *text)
{
    const char *at = text + (*text == '-');
    size_t digits = *at == '0' ? 1 : strspn(at, DIGITS);
    if (!digits)
        return 0;
    at += digits;
    if (*at == '.' && strspn(at + 1, DIGITS))
        at += 1 + strspn(at + 1, DIGITS);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (strspn(exponent, DIGITS))
            at = exponent + strspn(exponent, DIGITS);
    }
    return (size_t)(at - text);
}

static enum tb_status scan_word(struct scanner *scanner)
{
    static const char *const words[] = {"true", "false", "null"};
    size_t length = word_length(scanner->at);
    bool valid = length > 0 && length == number_length(scanner->at);
    for (size_t i = 0; i < TB_COUNT(words) && !valid; i++) {
        valid = length == strlen(words[i]) && strncasecmp(scanner->at, words[i], length) == 0;
        if (valid)
            memcpy(scanner->at, words[i], length);
    }
    if (!valid)
        return unexpected(scanner, "a value (text goes in double quotes)");
    if (length > LONGEST_NUMBER)
        return refuse(scanner, "a number has at most %d characters", LONGEST_NUMBER);
    advance(scanner, length);
    return TB_OK;
}

/* ---- Structure ---- */

static enum tb_status scan_value(struct scanner *scanner, int depth);

static enum tb_status scan_key(struct scanner *scanner)
{
    if (*scanner->at != '"')
        return unexpected(scanner, "a key in double quotes, or `}`");
    enum tb_status status = scan_value(scanner, 1);
    if (status != TB_OK)
        return status;
    if (*scanner->at != ':')
        return unexpected(scanner, "`:` after the key");
    advance(scanner, 1);
    return TB_OK;
}

/* Stops at the next item, or at `closer`. */
static enum tb_status scan_separator(struct scanner *scanner, char closer)
{
    char *comma = scanner->at;
    if (*comma == closer)
        return TB_OK;
    if (*comma != ',')
        return unexpected(scanner, closer == '}' ? "`,` or `}`" : "`,` or `]`");
    advance(scanner, 1);
    enum tb_status status = skip_space(scanner);
    if (*scanner->at == closer)
        *comma = ' ';
    return status;
}

static enum tb_status scan_items(struct scanner *scanner, char closer, int depth, uint32_t *count)
{
    if (depth > TB_JSON_MAX_DEPTH)
        return refuse(scanner, "nesting is deeper than the limit of %d", TB_JSON_MAX_DEPTH);
    advance(scanner, 1);
    enum tb_status status = skip_space(scanner);
    for (; status == TB_OK && *scanner->at != closer; ++*count) {
        if (closer == '}')
            status = scan_key(scanner);
        if (status == TB_OK)
            status = scan_value(scanner, depth);
        if (status == TB_OK)
            status = scan_separator(scanner, closer);
    }
    if (status == TB_OK)
        advance(scanner, 1);
    return status;
}

/* Takes the space on both sides too. */
static enum tb_status scan_value(struct scanner *scanner, int depth)
{
    struct tb_json_scan *scan = scanner->scan;
    enum tb_status status = skip_space(scanner);
    if (status != TB_OK)
        return status;
    struct tb_json_mark *marks = tb_list_grow(scan->marks, scan->mark_count, sizeof *marks);
    if (!marks)
        return tb_error_no_memory(scanner->error);
    scan->marks = marks;
    const size_t index = scan->mark_count++;
    const char *start = scanner->at;
    struct tb_json_mark mark = {.offset = (uint32_t)(start - scan->text.data), .place = scanner->place};
    if (*start == '{' || *start == '[')
        status = scan_items(scanner, *start == '{' ? '}' : ']', depth + 1, &mark.count);
    else if (*start == '"')
        status = scan_string(scanner);
    else if (*start)
        status = scan_word(scanner);
    else
        status = depth ? unexpected(scanner, "a value") : refuse(scanner, "the file is empty");
    mark.size_bytes = (uint32_t)(scanner->at - start);
    scan->marks[index] = mark;
    return status == TB_OK ? skip_space(scanner) : status;
}

enum tb_status tb_json_scan_run(struct tb_json_scan *scan, const char *bytes, size_t size_bytes, struct tb_error *error)
{
    struct scanner scanner = {.scan = scan, .place = {1, 1}, .error = error};
    enum tb_status status = decode(&scanner, bytes, size_bytes);
    if (status == TB_OK)
        status = scan_value(&scanner, 0);
    if (status == TB_OK && *scanner.at)
        return unexpected(&scanner, "the end of the file");
    return status;
}

void tb_json_scan_release(struct tb_json_scan *scan)
{
    tb_text_release(&scan->text);
    free(scan->marks);
    *scan = (struct tb_json_scan){0};
}
