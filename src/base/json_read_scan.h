/* The JSON reader's view of a file: its characters and tokens, and where each one is. A failure is TB_INVALID with its
 * place in `fault`, or TB_NO_MEMORY. */
#ifndef TB_BASE_JSON_READ_SCAN_H
#define TB_BASE_JSON_READ_SCAN_H

#include "base/json_read.h"

/* Set `error` and leave the rest zeroed. */
struct tb_json_scan {
    struct tb_error *error;
    struct tb_text text; /* In UTF-8. */
    char *at;
    struct tb_place place; /* Of `at`. */
    struct tb_place fault;
};

#define tb_json_scan_refuse(scan, where, ...) \
    ((scan)->fault = (where), tb_error_set((scan)->error, TB_INVALID, __VA_ARGS__))

/* Decodes the file and goes to its start. Release `text` whatever this returns. */
enum tb_status tb_json_scan_start(struct tb_json_scan *scan, const char *bytes, size_t size_bytes);
void tb_json_scan_rewind(struct tb_json_scan *scan);

/* Moves past white space and comments. */
enum tb_status tb_json_scan_space(struct tb_json_scan *scan);
/* Moves past a bracket, a comma or a colon, and the space after it. */
enum tb_status tb_json_scan_mark(struct tb_json_scan *scan);
/* Moves past a string, a number or a word, which is then as JSON's own rules would have it. */
enum tb_status tb_json_scan_scalar(struct tb_json_scan *scan);
/* Says that `wanted` should be here, and what is instead. */
enum tb_status tb_json_scan_unexpected(struct tb_json_scan *scan, const char *wanted);

#endif
