#include "runtime/guard.h"

#include "base/type.h"

#include <stdlib.h>
#include <string.h>

/* The pattern is small whole numbers, so that adding to or scaling an element changes it in every type. It differs
 * from one array to the next, so that copying one zone over another shows too. */
enum { PERIOD = 61, SMALLEST = 3 };

static void store_number(enum tb_type type, unsigned number, unsigned char *element)
{
    const uint64_t integer = number; /* Its first bytes are the number at any width, as devices are little-endian. */
    const uint16_t half = tb_half_from_double(number);
    const float single = (float)number;
    const double twice = number;
    const void *const encoded[TB_TYPE_COUNT] = {[TB_F16] = &half, [TB_F32] = &single, [TB_F64] = &twice};
    memcpy(element, encoded[type] ? encoded[type] : &integer, tb_type_size_bytes(type));
}

static bool make_pattern(struct tb_device_array *array)
{
    const size_t element_bytes = (size_t)array->element_bytes;
    const size_t count = TB_GUARD_BYTES / element_bytes + PERIOD;
    const size_t shift = 7 * (size_t)(array - array->pool->arrays);
    array->guard_pattern = malloc(count * element_bytes);
    for (size_t i = 0; array->guard_pattern && i < count; i++)
        store_number(array->type, (unsigned)(SMALLEST + (i + shift) % PERIOD),
                     array->guard_pattern + i * element_bytes);
    return array->guard_pattern != NULL;
}

static const unsigned char *pattern_at(const struct tb_device_array *array, int64_t start)
{
    return array->guard_pattern + start % PERIOD * array->element_bytes;
}

static struct tb_span zone_at(const struct tb_device_array *array, int lane, int64_t start)
{
    return tb_device_array_span(array, lane, start, TB_GUARD_BYTES / array->element_bytes);
}

enum tb_status tb_guard_write(struct tb_device_array *array, int lane, int64_t start, struct tb_error *error)
{
    if (!array->guard_pattern && !make_pattern(array))
        return tb_error_no_memory(error);
    return tb_lanes_upload(&array->pool->lanes, lane, zone_at(array, lane, start), pattern_at(array, start),
                           TB_FOR_HARNESS, error);
}

enum tb_status tb_guard_check(struct tb_device_array *array, int lane, int64_t start, struct tb_error *error)
{
    struct tb_lanes *lanes = &array->pool->lanes;
    unsigned char seen[TB_GUARD_BYTES];
    enum tb_status status = tb_lanes_download(lanes, lane, zone_at(array, lane, start), seen, TB_FOR_HARNESS, error);
    status = tb_lanes_finish(lanes, status, error);
    const unsigned char *expected = pattern_at(array, start);
    if (status != TB_OK || memcmp(seen, expected, sizeof seen) == 0)
        return status;

    int64_t first_byte = 0;
    while (seen[first_byte] == expected[first_byte])
        first_byte++;
    const int64_t past = first_byte / array->element_bytes;
    /* So that the zone is written anew, and one fault is reported once. */
    tb_pool_note_change(array);
    if (array->split)
        return tb_error_set(error, TB_WRONG_RESULT, "a kernel wrote past the end of a batch of array \"%s\"",
                            array->name);
    return tb_error_set(error, TB_WRONG_RESULT,
                        "a kernel wrote past the end of array \"%s\": at index %" PRId64 ", and its length is %" PRId64,
                        array->name, start + past, start);
}
