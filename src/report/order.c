#include "report/order.h"

#include "base/name_map.h"

#include <stdlib.h>
#include <string.h>

enum { SUITE, CASE, ID, DEVICE, LEVEL_COUNT };

struct entry {
    size_t ranks[LEVEL_COUNT]; /* But for the device's, the index of the first record with the same name. */
    size_t index;              /* Of its record. */
};

struct ranking {
    struct tb_name_map firsts[DEVICE];
    struct tb_arena names;
};

static enum tb_status rank(struct ranking *ranking, struct entry *entry, const struct tb_record *record,
                           struct tb_error *error)
{
    const struct entry *twin = tb_name_map_find(&ranking->firsts[ID], record->id);
    if (twin) {
        memcpy(entry->ranks, twin->ranks, (ID + 1) * sizeof *entry->ranks);
        return TB_OK;
    }
    char *joined = tb_format("%s\n%s", record->suite, record->case_name);
    const char *names[] = {record->suite, tb_arena_adopt(&ranking->names, joined), record->id};
    if (!names[CASE])
        return tb_error_no_memory(error);
    /* From the id outwards, so that records of one id stay together whatever else they say. */
    for (int level = ID; level >= SUITE; level--) {
        const struct entry *first = tb_name_map_find(&ranking->firsts[level], names[level]);
        if (first) {
            memcpy(entry->ranks, first->ranks, ((size_t)level + 1) * sizeof *entry->ranks);
            break;
        }
        entry->ranks[level] = entry->index;
        enum tb_status status = tb_name_map_put(&ranking->firsts[level], names[level], entry, error);
        if (status != TB_OK)
            return status;
    }
    return TB_OK;
}

static int by_ranks(const void *a, const void *b)
{
    const struct entry *left = a;
    const struct entry *right = b;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (left->ranks[level] != right->ranks[level])
            return left->ranks[level] < right->ranks[level] ? -1 : 1;
    }
    return 0;
}

/* In place, a cycle at a time, since a fleet's records take a good part of its memory. */
static void rearrange(struct tb_record *records, struct entry *entries, size_t count)
{
    for (size_t start = 0; start < count; start++) {
        const struct tb_record held = records[start];
        for (size_t to = start, from; (from = entries[to].index) != to; to = from) {
            records[to] = from == start ? held : records[from];
            entries[to].index = to;
        }
    }
}

enum tb_status tb_report_order(struct tb_report *report, struct tb_error *error)
{
    struct entry *entries = tb_zeroed(report->record_count, sizeof *entries);
    if (!entries)
        return tb_error_no_memory(error);
    struct ranking ranking = {0};
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < report->record_count; i++) {
        entries[i].index = i;
        entries[i].ranks[DEVICE] = (size_t)(report->records[i].device - report->devices);
        status = rank(&ranking, &entries[i], &report->records[i], error);
    }
    if (status == TB_OK) {
        qsort(entries, report->record_count, sizeof *entries, by_ranks);
        rearrange(report->records, entries, report->record_count);
    }
    for (size_t level = 0; level < TB_COUNT(ranking.firsts); level++)
        tb_name_map_release(&ranking.firsts[level]);
    tb_arena_release(&ranking.names);
    free(entries);
    return status;
}
