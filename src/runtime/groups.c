#include "runtime/groups.h"

#include "runtime/common.h"

#include <string.h>

enum {
    GPU_GROUP = 256,
    CPU_GROUP = 1024,      /* A CPU runs a group as a loop, and pays for each start. */
    SMALLEST_GROUP = 8,    /* Even where the driver prefers no multiple. */
    GROUPS_PER_UNIT = 4,   /* Smaller groups are better than idle compute units. */
    ROW_OF_A_TILE = 64,    /* In two or three dimensions, leave room for the others. */
    MAX_GROUPS_UP = 65535, /* CUDA's limit in dimensions 1 and 2. */
};

/* The number of items to aim for: a power of two. */
static int64_t target_size(const struct tb_group_request *request)
{
    const int64_t items = request->items[0] * request->items[1] * request->items[2];
    const int64_t smallest = (int64_t)TB_MAX(request->kernel->group_multiple, SMALLEST_GROUP);
    int64_t size = strcmp(request->device->type, "cpu") == 0 && request->may_pad ? CPU_GROUP : GPU_GROUP;
    while (size > 1 && size > (int64_t)request->kernel->max_group)
        size /= 2;
    while (size > smallest && items / size < GROUPS_PER_UNIT * request->device->compute_units)
        size /= 2;
    return size;
}

static int64_t largest_divisor(int64_t number, int64_t most)
{
    int64_t divisor = TB_MIN(number, most);
    while (number % divisor != 0)
        divisor--;
    return divisor;
}

/* A size near `most` that divides exactly and wastes few of the lanes that run together, or 0. Powers of two come
 * first, since PoCL compiles anew for each size. */
static int64_t good_divisor(int64_t number, int64_t most, int64_t multiple)
{
    const int64_t power_of_two = TB_MIN(number & -number, most);
    if (4 * power_of_two >= most && (power_of_two >= multiple || power_of_two == most) && number % power_of_two == 0)
        return power_of_two;
    const int64_t divisor = largest_divisor(number, most);
    return 2 * divisor > most && 10 * divisor >= 9 * tb_round_up(divisor, multiple) ? divisor : 0;
}

/* The most that dimension `d` may have of `room` items, so that the later ones get their share. */
static int64_t share_of(const struct tb_group_request *request, int d, int64_t room)
{
    int64_t most = room;
    for (int later = d + 1; later < 3; later++)
        for (int64_t groups = request->items[later]; groups > MAX_GROUPS_UP && most > 1; groups = (groups + 1) / 2)
            most /= 2;
    if (d == 0 && request->items[1] * request->items[2] >= room / ROW_OF_A_TILE)
        most = TB_MIN(most, request->items[1] * request->items[2] > 1 ? ROW_OF_A_TILE : most);
    return TB_MAX(TB_MIN(most, (int64_t)request->kernel->max_group_along[d]), 1);
}

bool tb_group_pick(const struct tb_group_request *request, size_t local[3])
{
    int64_t room = target_size(request);
    bool padded = false;
    for (int d = 0; d < 3; d++) {
        const int64_t most = share_of(request, d, room);
        const int64_t multiple = d == 0 ? (int64_t)TB_MAX(request->kernel->group_multiple, 1) : 1;
        const bool one_group = request->items[d] <= most && request->divides[d] == request->items[d];
        int64_t size = one_group ? request->items[d] : good_divisor(request->divides[d], most, multiple);
        if (size == 0 && request->may_pad)
            size = most;
        else if (size == 0)
            size = largest_divisor(request->divides[d], most);
        padded |= request->divides[d] % size != 0;
        local[d] = (size_t)size;
        room /= size;
    }
    return padded;
}
