#include "base/json_read_scan.h"

#include "base/unicode.h"

#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xC2\xA0"

enum {
    LONGEST_NUMBER = 63, /* cJSON reads no more. */
    LONGEST_QUOTE = 40
};

#define refuse(scan, ...) tb_json_scan_refuse(scan, (scan)->place, __VA_ARGS__)

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static void advance(struct tb_json_scan *scan, size_t size_bytes)
{
    for (const char *end = scan->at + size_bytes; scan->at < end; scan->at++) {
        if (*scan->at == '\n' || (*scan->at == '\r' && scan->at[1] != '\n'))
            scan->place = (struct tb_place){scan->place.line + 1, 1};
        else if (!continues_character(*scan->at))
            scan->place.column++;
    }
}

/* ---- Decoding ---- */

/* The bytes in the character at `text`; 0 for a NUL, or for what is overlong, a surrogate or otherwise not UTF-8. */
static size_t character_length(const char *text)
{
    if (!*text)
        return 0;
    const char *next = text;
    bool replaced = tb_unicode_next(&next) == TB_UNICODE_REPLACEMENT;
    return replaced && next == text + 1 ? 0 : (size_t)(next - text);
}

void tb_json_scan_rewind(struct tb_json_scan *scan)
{
    scan->at = scan->text.data;
    scan->place = (struct tb_place){1, 1};
}

enum tb_status tb_json_scan_start(struct tb_json_scan *scan, const char *bytes, size_t size_bytes)
{
    const bool whole = tb_unicode_decode(&scan->text, bytes, size_bytes);
    if (scan->text.failed)
        return tb_error_no_memory(scan->error);
    tb_json_scan_rewind(scan);
    const char *end = scan->at;
    for (size_t length = 1; length; end += length)
        length = *end > 0 && *end < 0x7F ? 1 : character_length(end);
    bool valid = end == scan->text.data + scan->text.length;
    if (valid && whole)
        return TB_OK;
    advance(scan, (size_t)(end - scan->at));
    if (valid)
        return refuse(scan, "invalid %s; save the file as UTF-8", tb_unicode_encoding(bytes, size_bytes));
    if (!*end)
        return refuse(scan, "a NUL byte: this is not a text file");
    return refuse(scan, "invalid UTF-8 (byte 0x%02X); save the file as UTF-8", (unsigned char)*end);
}

/* ---- Tokens ---- */

/* Tokens are short, so plain loops take a fraction of the time of strspn and its kin. */
static size_t digit_count(const char *text)
{
    const char *at = text;
    while (*at >= '0' && *at <= '9')
        at++;
    return (size_t)(at - text);
}

static bool is_in_word(char byte)
{
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           byte == '+' || byte == '-' || byte == '.' || byte == '_';
}

static size_t word_length(const char *text)
{
    const char *at = text;
    while (is_in_word(*at))
        at++;
    return (size_t)(at - text);
}

enum tb_status tb_json_scan_unexpected(struct tb_json_scan *scan, const char *wanted)
{
    const char *at = scan->at;
    if (!*at)
        return refuse(scan, "expected %s, but the file ends", wanted);
    if ((unsigned char)*at < ' ' || *at == 0x7F)
        return refuse(scan, "expected %s, not the control character 0x%02X", wanted, (unsigned)*at);
    size_t length = TB_MAX(word_length(at), character_length(at));
    return refuse(scan, "expected %s, not `%.*s`", wanted, (int)TB_MIN(length, (size_t)LONGEST_QUOTE), at);
}

enum tb_status tb_json_scan_space(struct tb_json_scan *scan)
{
    for (;;) {
        const char *at = scan->at;
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n') {
            advance(scan, 1);
        } else if (*at == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1]) {
            advance(scan, strlen(NO_BREAK_SPACE));
        } else if (*at == '#' || (*at == '/' && at[1] == '/')) {
            advance(scan, strcspn(at, "\r\n"));
        } else if (*at == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            if (!end)
                return refuse(scan, "this comment is never closed");
            advance(scan, (size_t)(end + 2 - at));
        } else {
            return TB_OK;
        }
    }
}

enum tb_status tb_json_scan_mark(struct tb_json_scan *scan)
{
    advance(scan, 1);
    return tb_json_scan_space(scan);
}

/* The XXXX of a \uXXXX at `text`, or -1. */
static long code_unit(const char *text)
{
    char digits[5] = "";
    if (text[0] == '\\' && text[1] == 'u')
        memcpy(digits, text + 2, strnlen(text + 2, 4));
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static enum tb_status scan_escape(struct tb_json_scan *scan)
{
    const size_t unit_bytes = strlen("\\uXXXX");
    const char *at = scan->at;
    if (at[1] && strchr("\"\\/bfnrt", at[1])) {
        advance(scan, 2);
        return TB_OK;
    }
    long unit = code_unit(at);
    if (unit < 0)
        return refuse(scan, "invalid escape; write \\\\ for a backslash");
    if (unit == 0)
        return refuse(scan, "text cannot hold \\u0000");
    bool surrogate = unit >= 0xD800 && unit < 0xE000;
    if (surrogate && (unit >= 0xDC00 || (code_unit(at + unit_bytes) & ~0x3FFL) != 0xDC00))
        return refuse(scan, "%.6s is half of a surrogate pair", at);
    advance(scan, surrogate ? 2 * unit_bytes : unit_bytes);
    return TB_OK;
}

static enum tb_status scan_string(struct tb_json_scan *scan)
{
    const struct tb_place start = scan->place;
    advance(scan, 1);
    for (;;) {
        advance(scan, strcspn(scan->at, "\"\\\r\n"));
        if (*scan->at == '"') {
            advance(scan, 1);
            return TB_OK;
        }
        if (*scan->at != '\\')
            return tb_json_scan_refuse(scan, start, "this text has no closing quote on its line");
        enum tb_status status = scan_escape(scan);
        if (status != TB_OK)
            return status;
    }
}

/* The length of the longest start of `text` that is a number by JSON's rules. */
static size_t number_length(const char *text)
{
    const char *at = text + (*text == '-');
    size_t digits = *at == '0' ? 1 : digit_count(at);
    if (!digits)
        return 0;
    at += digits;
    if (*at == '.' && digit_count(at + 1))
        at += 1 + digit_count(at + 1);
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (digit_count(exponent))
            at = exponent + digit_count(exponent);
    }
    return (size_t)(at - text);
}

static enum tb_status scan_word(struct tb_json_scan *scan)
{
    static const char *const words[] = {"true", "false", "null"};
    size_t length = word_length(scan->at);
    bool valid = length > 0 && length == number_length(scan->at);
    for (size_t i = 0; i < TB_COUNT(words) && !valid; i++) {
        valid = length == strlen(words[i]) && tb_after_prefix(scan->at, words[i]);
        if (valid)
            memcpy(scan->at, words[i], length);
    }
    if (!valid)
        return tb_json_scan_unexpected(scan, "a value (text goes in double quotes)");
    if (length > LONGEST_NUMBER)
        return refuse(scan, "a number has at most %d characters", LONGEST_NUMBER);
    advance(scan, length);
    return TB_OK;
}

enum tb_status tb_json_scan_scalar(struct tb_json_scan *scan)
{
    return *scan->at == '"' ? scan_string(scan) : scan_word(scan);
}
