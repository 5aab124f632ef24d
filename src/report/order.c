#include "report/order.h"

#include "base/name_map.h"

#include <stdlib.h>
#include <string.h>

enum { SUITE, CASE, ID, DEVICE, LEVEL_COUNT };

struct entry {
    size_t ranks[LEVEL_COUNT]; /* But for the device's, the index of the first record with the same name. */
    size_t index;              /* Of its record. */
    /* In an id's first entry, the record that will come first. Its suite and case stand for all of that id, whatever
     * the others say, so that they stay together and an ordered report keeps its order. */
    const struct tb_record *leader;
};

struct ranking {
    struct tb_name_map firsts[DEVICE];
    struct tb_arena names;
};

static enum tb_status rank_id(struct ranking *ranking, struct entry *entry, const struct tb_record *record,
                              struct tb_error *error)
{
    struct entry *first = tb_name_map_find(&ranking->firsts[ID], record->id);
    if (!first) {
        entry->ranks[ID] = entry->index;
        entry->leader = record;
        return tb_name_map_put(&ranking->firsts[ID], record->id, entry, error);
    }
    entry->ranks[ID] = first->index;
    if (record->device < first->leader->device)
        first->leader = record;
    return TB_OK;
}

static enum tb_status rank_case(struct ranking *ranking, struct entry *entry, struct tb_error *error)
{
    char *joined = tb_format("%s\n%s", entry->leader->suite, entry->leader->case_name);
    const char *names[] = {entry->leader->suite, tb_arena_adopt(&ranking->names, joined)};
    if (!names[CASE])
        return tb_error_no_memory(error);
    for (int level = CASE; level >= SUITE; level--) {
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
        status = rank_id(&ranking, &entries[i], &report->records[i], error);
    }
    for (size_t i = 0; status == TB_OK && i < report->record_count; i++) {
        if (entries[i].leader)
            status = rank_case(&ranking, &entries[i], error);
        else
            memcpy(entries[i].ranks, entries[entries[i].ranks[ID]].ranks, ID * sizeof *entries->ranks);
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
