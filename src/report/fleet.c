#include "report/fleet.h"

#include "base/name_map.h"
#include "report/fleet_slow.h"
#include "report/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A record, with what it is sorted by. */
struct entry {
    size_t kind;
    size_t row;     /* The index of the report's first record with this id. */
    double time_ns; /* Infinite unless it passed and was timed. */
    const struct tb_record *record;
};

static bool is_built_alike(const struct tb_device_info *a, const struct tb_device_info *b)
{
    return strcmp(a->driver, b->driver) == 0 && a->compute_units == b->compute_units;
}

/* Boyer and Moore's vote: one pass finds the majority, if there is one. */
static void vote(struct tb_fleet_kind *kind, size_t *lead, const struct tb_device_info *device)
{
    if (*lead == 0)
        kind->usual = device;
    *lead = is_built_alike(kind->usual, device) ? *lead + 1 : *lead - 1;
    kind->device_count++;
}

static bool find_kinds(const struct tb_report *report, struct tb_fleet *fleet)
{
    struct tb_name_map kind_of_name = {0};
    size_t *leads = tb_arena_alloc(&fleet->arena, report->device_count, sizeof *leads);
    bool found = leads != NULL;
    for (size_t i = 0; found && i < report->device_count; i++) {
        const struct tb_device_info *device = &report->devices[i];
        const char *name = tb_arena_adopt(&fleet->arena, tb_format("%s\n%s", device->backend, device->name));
        struct tb_fleet_kind *kind = name ? tb_name_map_find(&kind_of_name, name) : NULL;
        if (!kind)
            kind = &fleet->kinds[fleet->kind_count++];
        vote(kind, &leads[kind - fleet->kinds], device);
        fleet->members[fleet->member_count++] = (struct tb_fleet_member){device, kind, .ratio = NAN};
        found = name && tb_name_map_put(&kind_of_name, name, kind, NULL) == TB_OK;
    }
    tb_name_map_release(&kind_of_name);
    return found;
}

static int by_row_and_time(const void *a, const void *b)
{
    const struct entry *left = a;
    const struct entry *right = b;
    if (left->kind != right->kind)
        return left->kind < right->kind ? -1 : 1;
    if (left->row != right->row)
        return left->row < right->row ? -1 : 1;
    if (left->time_ns != right->time_ns)
        return left->time_ns < right->time_ns ? -1 : 1;
    return (left->record > right->record) - (left->record < right->record);
}

static size_t list_entries(const struct tb_report *report, const struct tb_fleet *fleet, struct entry *entries)
{
    size_t count = 0;
    for (size_t i = 0, row = 0; i < report->record_count; i++) {
        const struct tb_record *record = &report->records[i];
        row = strcmp(record->id, report->records[row].id) == 0 ? row : i;
        bool timed = tb_result_passed(record->status) && record->wall_ns && record->wall_ns->median > 0;
        size_t kind = (size_t)(fleet->members[record->device - report->devices].kind - fleet->kinds);
        if (record->status != TB_RESULT_SKIP)
            entries[count++] = (struct entry){kind, row, timed ? record->wall_ns->median : INFINITY, record};
    }
    qsort(entries, count, sizeof *entries, by_row_and_time);
    return count;
}

static bool starts_row(const struct entry *entries, size_t i)
{
    return i == 0 || entries[i].kind != entries[i - 1].kind || entries[i].row != entries[i - 1].row;
}

static bool make_rows(struct tb_fleet *fleet, const struct entry *entries, size_t count)
{
    size_t row_count = 0;
    for (size_t i = 0; i < count; i++)
        row_count += starts_row(entries, i);
    struct tb_fleet_row *rows = tb_arena_alloc(&fleet->arena, row_count, sizeof *rows);
    const struct tb_record **records = tb_arena_alloc(&fleet->arena, count, sizeof(const struct tb_record *));
    if (!rows || !records)
        return false;
    for (size_t i = 0; i < count;) {
        struct tb_fleet_kind *kind = &fleet->kinds[entries[i].kind];
        struct tb_fleet_row *row = rows++;
        const struct entry *first = &entries[i];
        kind->rows = kind->row_count++ ? kind->rows : row;
        row->records = &records[i];
        do {
            row->records[row->count++] = entries[i].record;
            row->timed_count += isfinite(entries[i].time_ns) != 0;
            row->failed_count += tb_result_failed(entries[i].record->status);
        } while (++i < count && !starts_row(entries, i));
        size_t timed = row->timed_count;
        row->median_ns = timed ? first[(timed - 1) / 2].time_ns / 2 + first[timed / 2].time_ns / 2 : NAN;
    }
    return true;
}

/* What fails on most of a kind is the fault of the kind, or of the suite, and not of a host. */
static void find_wrong(const struct tb_report *report, struct tb_fleet *fleet, const struct tb_fleet_row *row)
{
    size_t passed = 0;
    for (size_t i = 0; i < row->count; i++)
        passed += tb_result_passed(row->records[i]->status);
    for (size_t i = 0; 2 * passed >= row->count && i < row->count; i++) {
        struct tb_fleet_member *member = &fleet->members[row->records[i]->device - report->devices];
        if (tb_result_failed(row->records[i]->status) && member->wrong_count++ == 0)
            member->first_wrong = row->records[i];
    }
}

static int worst_first(const void *a, const void *b)
{
    const struct tb_fleet_member *left = a;
    const struct tb_fleet_member *right = b;
    if (left->wrong_count != right->wrong_count)
        return left->wrong_count > right->wrong_count ? -1 : 1;
    if (left->slow_count != right->slow_count)
        return left->slow_count > right->slow_count ? -1 : 1;
    if (left->slow_count && left->ratio != right->ratio)
        return left->ratio > right->ratio ? -1 : 1;
    return (left->device > right->device) - (left->device < right->device);
}

static void count_up(const struct tb_report *report, struct tb_fleet *fleet)
{
    for (const struct tb_fleet_member *member = fleet->members; member < fleet->members + fleet->member_count;
         member++) {
        fleet->named_count += member->wrong_count || member->slow_count;
        fleet->wrong_count += member->wrong_count > 0;
        fleet->slow_count += member->slow_count > 0;
        fleet->compared_count += member->compared_count > 0;
    }
    /* "HOST#2" is HOST again. */
    fleet->host_count = report->machines ? 0 : 1;
    for (size_t i = 0; report->machines && i < report->machine_count; i++)
        fleet->host_count += !strchr(report->machines[i].host, '#');
}

enum tb_status tb_fleet_build(const struct tb_report *report, double threshold, struct tb_fleet *fleet,
                              struct tb_error *error)
{
    fleet->threshold = threshold;
    fleet->kinds = tb_arena_alloc(&fleet->arena, report->device_count, sizeof *fleet->kinds);
    fleet->members = tb_arena_alloc(&fleet->arena, report->device_count, sizeof *fleet->members);
    struct entry *entries = tb_zeroed(report->record_count, sizeof *entries);
    bool built = fleet->kinds && fleet->members && entries && find_kinds(report, fleet) &&
                 make_rows(fleet, entries, list_entries(report, fleet, entries));
    free(entries);
    for (const struct tb_fleet_kind *kind = fleet->kinds; built && kind < fleet->kinds + fleet->kind_count; kind++) {
        for (size_t i = 0; i < kind->row_count; i++)
            find_wrong(report, fleet, &kind->rows[i]);
    }
    if (!built || !tb_fleet_find_slow(fleet, report))
        return tb_error_no_memory(error);
    qsort(fleet->members, fleet->member_count, sizeof *fleet->members, worst_first);
    count_up(report, fleet);
    return TB_OK;
}

void tb_fleet_release(struct tb_fleet *fleet)
{
    tb_arena_release(&fleet->arena);
    *fleet = (struct tb_fleet){0};
}

bool tb_fleet_is_large(const struct tb_report *report)
{
    return report->fleet && report->machine_count > TB_FLEET_MOST_COLUMNS;
}

const char *tb_fleet_verdict_name(const struct tb_fleet_member *member)
{
    if (member->wrong_count)
        return "wrong";
    if (member->slow_count)
        return "slow";
    return member->compared_count ? "ok" : "not compared";
}

void tb_fleet_append_finding(struct tb_text *out, const struct tb_fleet_member *member)
{
    const struct tb_device_info *device = member->device;
    const struct tb_device_info *usual = member->kind->usual;
    if (member->wrong_count) {
        tb_text_printf(out, "%s in %s", tb_result_status_name(member->first_wrong->status), member->first_wrong->id);
        if (member->wrong_count > 1)
            tb_text_printf(out, " and %zu more", member->wrong_count - 1);
    }
    if (member->slow_count)
        tb_text_printf(out, "%sslow in %zu of %zu, worst %s in %s", member->wrong_count ? "; " : "", member->slow_count,
                       member->compared_count, tb_figure_ratio(member->slowest_ratio, &(struct tb_style){0}).text,
                       member->slowest->id);
    if (strcmp(device->driver, usual->driver) != 0)
        tb_text_printf(out, "; driver %s, not %s", device->driver, usual->driver);
    if (device->compute_units != usual->compute_units)
        tb_text_printf(out, "; %lld compute units, not %lld", (long long)device->compute_units,
                       (long long)usual->compute_units);
    if (member->slow_count && member->slowest->warnings.details[TB_WARNING_THROTTLED])
        tb_text_append(out, "; throttled");
    if (device->pci)
        tb_text_printf(out, "; at %s", device->pci);
}

void tb_fleet_append_summary(struct tb_text *out, const struct tb_fleet *fleet)
{
    tb_text_printf(out, "%zu device%s on %zu host%s, each against the median of its like: %zu wrong, %zu slow.\n",
                   fleet->member_count, tb_plural(fleet->member_count), fleet->host_count, tb_plural(fleet->host_count),
                   fleet->wrong_count, fleet->slow_count);
    size_t alone = fleet->member_count - fleet->compared_count;
    if (alone)
        tb_text_printf(out, "The speed of %zu was not judged: that takes %d like devices that timed one result.\n",
                       alone, TB_FLEET_LEAST_TIMED);
    if (fleet->has_single_rounds)
        tb_text_append(out, "One round cannot tell a slow device from an unlucky process; --rounds 3 can.\n");
}
