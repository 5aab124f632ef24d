/* A pool is the device memory of one plan, or of one array that stands alone: its arrays, taken and limited together.
 */
#ifndef TB_RUNTIME_POOL_H
#define TB_RUNTIME_POOL_H

#include "runtime/lanes.h"

struct tb_device_array {
    struct tb_pool *pool;
    const char *name; /* NULL for an array that stands alone. */
    enum tb_type type;
    int64_t element_bytes;
    bool header;
    int64_t lead_bytes; /* Before element 0 of a buffer: the header, or padding that aligns a batch after its halo. */
    int64_t first_length;
    int64_t length;
    int64_t capacity; /* Of each buffer. */

    /* A split array has a buffer for each batch in flight; any other has one. NULL until they are taken. */
    bool split;
    int buffer_count;
    struct tb_buffer *buffers[TB_MAX_LANES];

    bool marked; /* The header and the guard zone on the device agree with `length`. */
    struct tb_array_header header_to_upload;
    unsigned char *guard_pattern;
};

struct tb_pool {
    struct tb_lanes lanes;
    struct tb_device_array *arrays;
    size_t array_count;
    int64_t limit_bytes;
    int64_t scalar_bytes; /* Counts against the limit. */
    bool grow_in_place;
    bool checking;
    bool taken;       /* Every array has its buffers. */
    uint64_t version; /* Goes up when a length or a buffer changes, and with it what a plan has lowered. */
};

/* The arrays are left to tb_pool_set_array. Release the pool even if this fails. */
enum tb_status tb_pool_init(struct tb_pool *pool, struct tb_device *device, size_t array_count, bool grow_in_place,
                            struct tb_error *error);
void tb_pool_set_array(struct tb_pool *pool, size_t index, const char *name, enum tb_type type, int64_t length,
                       bool header);
void tb_pool_release(struct tb_pool *pool);

/* What counts against the limit, whether or not the memory is taken yet. */
int64_t tb_pool_needed_bytes(const struct tb_pool *pool);
/* Refuses if that, plus `more_bytes`, is over the limit. */
enum tb_status tb_pool_check_limit(const struct tb_pool *pool, int64_t more_bytes, struct tb_error *error);

/* Takes every array's memory, if that has not been done, after checking the limit. */
enum tb_status tb_pool_take(struct tb_pool *pool, struct tb_error *error);
/* The same for a sizing call, which may start over the limit and end within it. tb_pool_settle must follow. */
enum tb_status tb_pool_take_unchecked(struct tb_pool *pool, struct tb_error *error);
/* Counts what is held now that a call is done with taking and dropping memory. */
void tb_pool_settle(struct tb_pool *pool);
/* Gives all memory back; lengths start anew. */
void tb_pool_give_back(struct tb_pool *pool);

/* The bytes to ask the driver for, to hold `capacity` of the array's elements. */
int64_t tb_pool_buffer_bytes(const struct tb_device_array *array, int64_t capacity);
/* A new buffer for the array, poisoned if the pool is checking. */
enum tb_status tb_pool_new_buffer(struct tb_device_array *array, int64_t capacity, struct tb_buffer **buffer,
                                  struct tb_error *error);
void tb_pool_drop_buffers(struct tb_device_array *array);
/* After a change to the array's length, capacity or buffers. */
void tb_pool_note_change(struct tb_device_array *array);

static inline struct tb_span tb_device_array_span(const struct tb_device_array *array, int lane, int64_t offset,
                                                  int64_t count)
{
    return (struct tb_span){array->buffers[lane], (size_t)(array->lead_bytes + offset * array->element_bytes),
                            (size_t)(count * array->element_bytes)};
}

/* Refuses what needs a whole device copy, if the array is split. */
enum tb_status tb_device_array_check_whole(const struct tb_device_array *array, struct tb_error *error);
/* Gives `status`, naming the array in the message if it is a failure. */
enum tb_status tb_device_array_blame(const struct tb_device_array *array, enum tb_status status,
                                     struct tb_error *error);

#endif
