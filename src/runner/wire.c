#include "runner/wire.h"

#include <string.h>

static void write_bytes(struct tb_wire *wire, const void *data, size_t size_bytes)
{
    uint64_t frame_bytes = 0;
    if (wire->bytes.length == 0)
        tb_text_append_bytes(&wire->bytes, &frame_bytes, sizeof frame_bytes);
    tb_text_append_bytes(&wire->bytes, data, size_bytes);
    frame_bytes = wire->bytes.length;
    if (tb_wire_ok(wire))
        memcpy(wire->bytes.data, &frame_bytes, sizeof frame_bytes);
}

void tb_wire_bytes(struct tb_wire *wire, void *data, size_t size_bytes)
{
    if (!wire->arena) {
        write_bytes(wire, data, size_bytes);
        return;
    }
    tb_wire_require(wire, size_bytes <= wire->bytes.length - wire->position);
    if (tb_wire_ok(wire) && size_bytes > 0) {
        memcpy(data, wire->bytes.data + wire->position, size_bytes);
        wire->position += size_bytes;
    }
}

void *tb_wire_list(struct tb_wire *wire, const void *items, size_t *count, size_t item_bytes)
{
    tb_wire_plain(wire, count);
    if (!wire->arena)
        return (void *)items;
    /* A worker's memory may be corrupt. Every item takes at least a byte, which bounds what it can ask for. */
    tb_wire_require(wire, *count <= wire->bytes.length - wire->position);
    void *list = tb_wire_ok(wire) ? tb_arena_alloc(wire->arena, *count, item_bytes) : NULL;
    wire->bytes.failed |= !list && !wire->damaged;
    if (!list)
        *count = 0;
    return list;
}

void *tb_wire_plain_list(struct tb_wire *wire, const void *items, size_t *count, size_t item_bytes)
{
    void *list = tb_wire_list(wire, items, count, item_bytes);
    if (list)
        tb_wire_bytes(wire, list, *count * item_bytes);
    return list;
}

void tb_wire_text(struct tb_wire *wire, const char **text)
{
    size_t size_bytes = !wire->arena && *text ? strlen(*text) + 1 : 0;
    const char *carried = tb_wire_plain_list(wire, *text, &size_bytes, 1);
    if (!wire->arena)
        return;
    *text = carried && size_bytes && carried[size_bytes - 1] == '\0' ? carried : NULL;
    tb_wire_require(wire, *text || size_bytes == 0);
}

void tb_wire_require(struct tb_wire *wire, bool valid)
{
    wire->damaged |= !valid;
}

bool tb_wire_ok(const struct tb_wire *wire)
{
    return !wire->bytes.failed && !wire->damaged;
}

void tb_wire_release(struct tb_wire *wire)
{
    tb_text_release(&wire->bytes);
    *wire = (struct tb_wire){0};
}

bool tb_wire_is_whole(const struct tb_wire *wire)
{
    uint64_t frame_bytes;
    if (wire->bytes.length < sizeof frame_bytes)
        return false;
    memcpy(&frame_bytes, wire->bytes.data, sizeof frame_bytes);
    return wire->bytes.length >= frame_bytes;
}

void tb_wire_open(struct tb_wire *wire, struct tb_arena *arena)
{
    wire->arena = arena;
    wire->position = TB_MIN(sizeof(uint64_t), wire->bytes.length);
}
