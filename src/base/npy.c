/* A file starts with the magic, two version bytes and the little-endian length of what follows: a Python dictionary
 * such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }, padded with spaces. */
#include "base/npy.h"

#include "base/memory.h"
#include "base/type.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { VERSION_AT = sizeof MAGIC - 1, LENGTH_AT = VERSION_AT + 2, WORD_BYTES = 32 };

static const char *const type_codes[TB_TYPE_COUNT] = {
    [TB_I8] = "i1",  [TB_U8] = "u1",  [TB_I16] = "i2", [TB_U16] = "u2", [TB_I32] = "i4", [TB_U32] = "u4",
    [TB_I64] = "i8", [TB_U64] = "u8", [TB_F16] = "f2", [TB_F32] = "f4", [TB_F64] = "f8",
};

struct cursor {
    const char *at;
    const char *end;
};

static enum tb_status damaged(const char *cause, struct tb_error *error)
{
    return tb_error_set(error, TB_INVALID, "the header is damaged: %s", cause);
}

static void skip_spaces(struct cursor *cursor)
{
    while (cursor->at < cursor->end && *cursor->at && strchr(" \t\r\n", *cursor->at))
        cursor->at++;
}

static bool accept(struct cursor *cursor, const char *word)
{
    skip_spaces(cursor);
    size_t length = strlen(word);
    bool found = (size_t)(cursor->end - cursor->at) >= length && memcmp(cursor->at, word, length) == 0;
    if (found)
        cursor->at += length;
    return found;
}

/* Takes only short, printable ASCII, so that a message may quote it. */
static bool read_string(struct cursor *cursor, char word[WORD_BYTES])
{
    const char *quote = accept(cursor, "'") ? "'" : "\"";
    if (*quote == '"' && !accept(cursor, quote))
        return false;
    size_t length = 0;
    for (; cursor->at < cursor->end && *cursor->at != *quote; cursor->at++) {
        if (length + 1 == WORD_BYTES || *cursor->at < ' ' || *cursor->at > '~')
            return false;
        word[length++] = *cursor->at;
    }
    word[length] = '\0';
    return accept(cursor, quote);
}

static bool read_count(struct cursor *cursor, int64_t *count)
{
    skip_spaces(cursor);
    const char *start = cursor->at;
    for (*count = 0; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9'; cursor->at++)
        if (__builtin_mul_overflow(*count, 10, count) || __builtin_add_overflow(*count, *cursor->at - '0', count))
            return false;
    if (cursor->at == start)
        return false;
    accept(cursor, "L"); /* Python 2 wrote long integers so. */
    return true;
}

static enum tb_status read_descr(struct cursor *cursor, struct tb_npy_header *header, struct tb_error *error)
{
    char descr[WORD_BYTES];
    if (accept(cursor, "["))
        return tb_error_set(error, TB_INVALID, "structured arrays are not supported; save one field at a time");
    if (!read_string(cursor, descr))
        return damaged("'descr' is not a type", error);
    const bool has_order = descr[0] && strchr("<>|=", descr[0]);
    const char *code = strcmp(descr + has_order, "b1") == 0 ? type_codes[TB_U8] : descr + has_order;
    header->big_endian = descr[0] == '>' || (descr[0] != '<' && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    for (int type = 0; type < TB_TYPE_COUNT; type++) {
        if (strcmp(code, type_codes[type]) == 0) {
            header->type = (enum tb_type)type;
            return TB_OK;
        }
    }
    return tb_error_set(error, TB_INVALID,
                        "the type '%s' is not supported; bool, integers, float16, float32 and float64 are", descr);
}

static enum tb_status read_order(struct cursor *cursor, struct tb_npy_header *header, struct tb_error *error)
{
    header->fortran_order = accept(cursor, "True");
    return header->fortran_order || accept(cursor, "False") ? TB_OK
                                                            : damaged("'fortran_order' is not True or False", error);
}

static enum tb_status read_shape(struct cursor *cursor, struct tb_npy_header *header, struct tb_error *error)
{
    const char *const malformed = "'shape' is not a tuple of sizes";
    if (!accept(cursor, "("))
        return damaged(malformed, error);
    header->length = 1;
    for (bool separated = true; !accept(cursor, ")"); separated = accept(cursor, ",")) {
        int64_t axis;
        if (!separated || !read_count(cursor, &axis))
            return damaged(malformed, error);
        if (__builtin_mul_overflow(header->length, axis, &header->length))
            return damaged("'shape' has more elements than 64 bits can count", error);
        if (axis > 1 && header->length > 0)
            header->axes[header->axis_count++] = axis;
    }
    return TB_OK;
}

static const struct {
    const char *name;
    enum tb_status (*read)(struct cursor *cursor, struct tb_npy_header *header, struct tb_error *error);
} keys[] = {{"descr", read_descr}, {"fortran_order", read_order}, {"shape", read_shape}};

static enum tb_status read_entry(struct cursor *cursor, bool *seen, struct tb_npy_header *header,
                                 struct tb_error *error)
{
    char name[WORD_BYTES];
    if (!read_string(cursor, name) || !accept(cursor, ":"))
        return damaged("a key was expected", error);
    for (size_t i = 0; i < TB_COUNT(keys); i++) {
        if (strcmp(name, keys[i].name) == 0 && !seen[i]) {
            seen[i] = true;
            return keys[i].read(cursor, header, error);
        }
    }
    return tb_error_set(error, TB_INVALID, "the header is damaged: the key '%s' is unknown or repeated", name);
}

static enum tb_status read_dictionary(struct cursor *cursor, struct tb_npy_header *header, struct tb_error *error)
{
    bool seen[TB_COUNT(keys)] = {false};
    if (!accept(cursor, "{"))
        return damaged("it is not a dictionary", error);
    for (bool separated = true; !accept(cursor, "}"); separated = accept(cursor, ",")) {
        enum tb_status status = separated ? read_entry(cursor, seen, header, error) : damaged("} was expected", error);
        if (status != TB_OK)
            return status;
    }
    for (size_t i = 0; i < TB_COUNT(keys); i++)
        if (!seen[i])
            return tb_error_set(error, TB_INVALID, "the header is damaged: it lacks '%s'", keys[i].name);
    skip_spaces(cursor);
    return cursor->at == cursor->end ? TB_OK : damaged("something follows the dictionary", error);
}

static enum tb_status cut_short(size_t size_bytes, struct tb_error *error)
{
    return tb_error_set(error, TB_INVALID, "truncated: it ends inside the header, after %zu bytes", size_bytes);
}

enum tb_status tb_npy_header_read(const char *bytes, size_t size_bytes, struct tb_npy_header *header,
                                  struct tb_error *error)
{
    *header = (struct tb_npy_header){0};
    if (size_bytes >= 2 && memcmp(bytes, "PK", 2) == 0)
        return tb_error_set(error, TB_INVALID, "not a .npy file but an archive; use numpy.save, not savez");
    if (memcmp(bytes, MAGIC, TB_MIN(size_bytes, (size_t)VERSION_AT)) != 0)
        return tb_error_set(error, TB_INVALID, "not a .npy file: it does not start with NumPy's magic bytes");
    if (size_bytes < LENGTH_AT)
        return cut_short(size_bytes, error);
    const unsigned char *octets = (const unsigned char *)bytes;
    const unsigned major = octets[VERSION_AT];
    const unsigned minor = octets[VERSION_AT + 1];
    if (major < 1 || major > 3 || minor != 0)
        return tb_error_set(error, TB_INVALID, ".npy version %u.%u is not supported; 1.0 to 3.0 are", major, minor);
    const size_t text_at = LENGTH_AT + (major == 1 ? 2 : 4);
    if (size_bytes < text_at)
        return cut_short(size_bytes, error);
    size_t text_bytes = 0;
    for (size_t at = text_at; at > LENGTH_AT; at--)
        text_bytes = text_bytes << 8 | octets[at - 1];
    if (text_bytes > size_bytes - text_at)
        return cut_short(size_bytes, error);
    header->size_bytes = text_at + text_bytes;
    return read_dictionary(&(struct cursor){bytes + text_at, bytes + header->size_bytes}, header, error);
}

void tb_npy_header_append(struct tb_text *text, enum tb_type type, int64_t length)
{
    /* NumPy pads a header to a multiple of 64 bytes, and every header written here fits in two. */
    enum { TEXT_BYTES = 128 - LENGTH_AT - 2 };
    static const char version_and_length[] = {1, 0, TEXT_BYTES, 0};
    char dictionary[TEXT_BYTES];
    snprintf(dictionary, sizeof dictionary, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%" PRId64 ",), }",
             tb_type_size_bytes(type) == 1 ? '|' : '<', type_codes[type], length);
    tb_text_append(text, MAGIC);
    tb_text_append_bytes(text, version_and_length, sizeof version_and_length);
    tb_text_printf(text, "%-*s\n", TEXT_BYTES - 1, dictionary);
}
