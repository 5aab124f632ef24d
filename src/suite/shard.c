#include "suite/shard.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The variants of one point. */
struct lot {
    size_t first;
    size_t count;
};

static size_t find_lots(const struct tb_selection *selection, struct lot *lots)
{
    size_t count = 0;
    for (size_t first = 0; first < selection->count; first += lots[count++].count)
        lots[count] = (struct lot){first, tb_selection_variants_at(selection, first)};
    return count;
}

static int by_place(const void *a, const void *b)
{
    const struct lot *left = a;
    const struct lot *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

static int largest_first(const void *a, const void *b)
{
    const struct lot *left = a;
    const struct lot *right = b;
    return left->count == right->count ? by_place(a, b) : left->count > right->count ? -1 : 1;
}

/* Deals the lots like cards, and moves the shard's to the front. Each lap starts one shard later: otherwise a sweep
 * of as many sizes as there are shards would give one shard the largest size every time. */
static size_t deal(struct lot *lots, size_t count, const struct tb_shard *shard)
{
    const size_t hands = (size_t)shard->count;
    size_t kept = 0;
    qsort(lots, count, sizeof *lots, largest_first);
    for (size_t i = 0; i < count; i++) {
        if ((i + i / hands) % hands + 1 == (size_t)shard->index)
            lots[kept++] = lots[i];
    }
    qsort(lots, kept, sizeof *lots, by_place);
    return kept;
}

static uint64_t digest_of(const struct tb_selection *selection)
{
    uint64_t digest = TB_HASH_START;
    for (size_t i = 0; i < selection->count; i++)
        digest = tb_hash(digest, selection->items[i].id, strlen(selection->items[i].id) + 1);
    return digest;
}

enum tb_status tb_selection_keep_shard(struct tb_selection *selection, struct tb_shard *shard, struct tb_error *error)
{
    struct lot *lots = tb_zeroed(selection->count, sizeof *lots);
    if (!lots)
        return tb_error_no_memory(error);
    snprintf(shard->of, sizeof shard->of, "%016" PRIx64, digest_of(selection));
    size_t lot_count = deal(lots, find_lots(selection, lots), shard);
    selection->count = 0;
    for (const struct lot *lot = lots; lot < lots + lot_count; lot++) {
        memmove(&selection->items[selection->count], &selection->items[lot->first],
                lot->count * sizeof *selection->items);
        selection->count += lot->count;
    }
    free(lots);
    return TB_OK;
}
