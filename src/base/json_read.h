/* The one JSON reader. It takes files as people save them (a byte order mark, UTF-16 or UTF-32, any line ending,
 * comments, trailing commas), knows where every key and value is, and keeps 64-bit integers exact. Time and memory are
 * linear in the file's size.
 *
 * It refuses, as TB_INVALID with "PATH:LINE:COLUMN: cause": a repeated key, anything after the value, invalid UTF-8,
 * \u0000, a number too large for a double, and nesting past TB_JSON_MAX_DEPTH. */
#ifndef TB_BASE_JSON_READ_H
#define TB_BASE_JSON_READ_H

#include "base/memory.h"
#include "base/text.h"

enum { TB_JSON_MAX_DEPTH = 64 };

/* In a file, from 1. A column counts characters. */
struct tb_place {
    unsigned line;
    unsigned column;
};

enum tb_json_kind {
    TB_JSON_NULL,
    TB_JSON_BOOLEAN,
    TB_JSON_INTEGER, /* Written without a point or an exponent, and within int64_t. */
    TB_JSON_REAL,
    TB_JSON_STRING,
    TB_JSON_LIST,
    TB_JSON_OBJECT
};

struct tb_json_value {
    enum tb_json_kind kind;
    struct tb_place place;
    struct tb_place key_place;
    const char *key; /* NULL unless this is a member of an object. */
    union {
        struct {
            const char *text; /* A string in UTF-8; any other value as it was written. */
            union {
                int64_t integer; /* A boolean's is 0 or 1. */
                double real;
            };
        };
        struct {
            struct tb_json_value *items; /* Of a list or an object, in the file's order. */
            size_t count;
        };
    };
};

/* The tree lives in `arena`, and borrows nothing. `path` is for messages. A text of more than `limit_mib` is refused.
 */
enum tb_status tb_json_parse(const char *path, const char *bytes, size_t size_bytes, size_t limit_mib,
                             struct tb_arena *arena, struct tb_json_value *root, struct tb_error *error);

/* Appends a file's bytes to `bytes`, giving up as soon as they pass the limit. TB_IO if it cannot be read. */
enum tb_status tb_json_load(const char *path, size_t limit_mib, struct tb_text *bytes, struct tb_error *error);

/* The member with exactly this key. NULL if it is absent or null, or if `object` is NULL or no object. */
const struct tb_json_value *tb_json_member(const struct tb_json_value *object, const char *key);

/* For messages: "a list", "text" and so on. */
const char *tb_json_kind_name(enum tb_json_kind kind);

#endif
