/* The JSON reader's pre-pass: all that cJSON cannot do, or does without saying why. */
#ifndef TB_BASE_JSON_READ_SCAN_H
#define TB_BASE_JSON_READ_SCAN_H

#include "base/json_read.h"

/* The longest text that a mark can point into. UTF-8 can be half as long again as the UTF-16 that it came from. */
enum { TB_JSON_MAX_MIB = 2048 };

/* A key or a value. */
struct tb_json_mark {
    uint32_t offset; /* In the scan's text. */
    uint32_t size_bytes;
    uint32_t count; /* Of a list's items or an object's members. */
    struct tb_place place;
};

/* Starts zeroed. */
struct tb_json_scan {
    struct tb_text text;        /* Strict JSON in UTF-8: comments and trailing commas have become spaces. */
    struct tb_json_mark *marks; /* One for each key and value, in order. */
    size_t mark_count;
    struct tb_place fault; /* Where a failure was. Its message does not say. */
};

/* Release the scan whatever this returns. */
enum tb_status tb_json_scan_run(struct tb_json_scan *scan, const char *bytes, size_t size_bytes,
                                struct tb_error *error);
void tb_json_scan_release(struct tb_json_scan *scan);

#endif
