/* A short cut past the JSON reader, for reports that are still plain, strict JSON. That reader finds every value's
 * line and column and forgives what editors do, which is too slow for the gigabyte that a fleet writes. */
#ifndef TB_REPORT_SKIM_H
#define TB_REPORT_SKIM_H

#include "base/json_read.h"

/* Builds the tree that tb_json_parse would, with these differences: there are no places; a number's text is empty;
 * and the "samples" of a "wall_ns" or "kernel_ns" may be a string, which is then the list as packed.h packs it.
 *
 * `text` ends in a NUL, which `size_bytes` does not count. TB_INVALID, with no message, only means that the reader is
 * needed. */
enum tb_status tb_report_skim(const char *text, size_t size_bytes, struct tb_arena *arena, struct tb_json_value *root);

#endif
