/* The bytes of one message between the supervisor and a worker.
 *
 * Both ends are the same executable, so numbers travel as they lie in memory. Each call writes its operand to a wire
 * that is being written and reads it from one that is being read, so one function describes a message for both ends.
 * Failure is sticky: look at tb_wire_ok once, at the end. */
#ifndef TB_RUNNER_WIRE_H
#define TB_RUNNER_WIRE_H

#include "base/memory.h"
#include "base/text.h"

/* A zeroed wire is ready to be written. */
struct tb_wire {
    struct tb_text bytes;   /* A frame: its own size as a uint64_t, then the message. */
    struct tb_arena *arena; /* Set while reading: text and lists are put there. */
    size_t position;
    bool damaged; /* What was read makes no sense. Running out of memory sets `bytes.failed` instead. */
};

/* For numbers, and structs that hold only numbers. */
#define tb_wire_plain(wire, object) tb_wire_bytes(wire, object, sizeof *(object))
void tb_wire_bytes(struct tb_wire *wire, void *data, size_t size_bytes);
/* The text may be NULL. */
void tb_wire_text(struct tb_wire *wire, const char **text);
/* Carries a list's count, and gives the list whose items are to be carried next: `items` when writing, and a zeroed one
 * when reading. After a failure the count is 0. */
void *tb_wire_list(struct tb_wire *wire, const void *items, size_t *count, size_t item_bytes);
/* A list of plain items, with the items. */
void *tb_wire_plain_list(struct tb_wire *wire, const void *items, size_t *count, size_t item_bytes);

/* Fails the wire unless `valid`. */
void tb_wire_require(struct tb_wire *wire, bool valid);
bool tb_wire_ok(const struct tb_wire *wire);
void tb_wire_release(struct tb_wire *wire);

/* Whether a whole frame has been appended to `bytes`. */
bool tb_wire_is_whole(const struct tb_wire *wire);
/* Begins to read that frame. */
void tb_wire_open(struct tb_wire *wire, struct tb_arena *arena);

#endif
