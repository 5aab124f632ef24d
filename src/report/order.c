#include "report/order.h"

#include "base/name_map.h"

#include <stdlib.h>
#include <string.h>

enum { SUITE, CASE, ID, DEVICE, LEVEL_COUNT };

struct entry {
    size_t ranks[LEVEL_COUNT]; /* But for the device's, the index of the first record with the same name. */
    struct tb_record record;
};

struct ranking {
    struct tb_name_map firsts[DEVICE];
    struct tb_arena names;
};

static enum tb_status rank(struct ranking *ranking, struct entry *entry, size_t index, struct tb_error *error)
{
    char *joined = tb_format("%s\n%s", entry->record.suite, entry->record.case_name);
    const char *names[] = {entry->record.suite, joined ? tb_arena_string(&ranking->names, joined) : NULL,
                           entry->record.id};
    free(joined);
    if (!names[CASE])
        return tb_error_no_memory(error);
    /* From the id outwards, so that records of one id stay together whatever else they say. */
    for (int level = ID; level >= SUITE; level--) {
        const struct entry *first = tb_name_map_find(&ranking->firsts[level], names[level]);
        if (first) {
            memcpy(entry->ranks, first->ranks, ((size_t)level + 1) * sizeof *entry->ranks);
            break;
        }
        entry->ranks[level] = index;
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

enum tb_status tb_report_order(struct tb_report *report, struct tb_error *error)
{
    struct entry *entries = tb_zeroed(report->record_count, sizeof *entries);
    if (!entries)
        return tb_error_no_memory(error);
    struct ranking ranking = {0};
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < report->record_count; i++) {
        entries[i].record = report->records[i];
        entries[i].ranks[DEVICE] = (size_t)(report->records[i].device - report->devices);
        status = rank(&ranking, &entries[i], i, error);
    }
    if (status == TB_OK) {
        qsort(entries, report->record_count, sizeof *entries, by_ranks);
        for (size_t i = 0; i < report->record_count; i++)
            report->records[i] = entries[i].record;
    }
    for (size_t level = 0; level < TB_COUNT(ranking.firsts); level++)
        tb_name_map_release(&ranking.firsts[level]);
    tb_arena_release(&ranking.names);
    free(entries);
    return status;
}
