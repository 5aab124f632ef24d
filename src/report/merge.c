#include "report/merge.h"

#include "base/name_map.h"
#include "report/order.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    struct tb_record record;
    bool set_aside;
    const struct tb_report *source;
};

/* Each list has room for all that the sources hold. */
struct merger {
    struct tb_report *merged;
    struct tb_machine *machines;
    struct tb_device_info *devices;
    const char **hosts;
    size_t *places; /* Where each device of the current source is in `devices`. */
    struct entry *entries;
    size_t entry_count;
    struct tb_name_map entry_of_key;
    struct tb_arena scratch;
};

/* Moves `text`, which may be NULL, from the heap to the arena. */
static const char *keep(struct tb_arena *arena, char *text)
{
    const char *copy = text ? tb_arena_string(arena, text) : NULL;
    free(text);
    return copy;
}

/* The count of devices if there is none. */
static size_t find_device(const struct merger *merger, const char *host, const char *id)
{
    size_t i = 0;
    while (i < merger->merged->device_count &&
           (strcmp(merger->hosts[i], host) != 0 || strcmp(merger->devices[i].id, id) != 0))
        i++;
    return i;
}

static bool clashes(const struct merger *merger, const struct tb_report *source, const char *host, const char *alias)
{
    for (size_t i = 0; i < source->device_count; i++) {
        const struct tb_device_info *device = &source->devices[i];
        size_t place = find_device(merger, alias, device->id);
        if (place == merger->merged->device_count || strcmp(tb_report_host_of(source, device), host) != 0)
            continue;
        const struct tb_device_info *known = &merger->devices[place];
        if (strcmp(known->name, device->name) != 0 || strcmp(known->driver, device->driver) != 0)
            return true;
    }
    return false;
}

static void add_machine(struct merger *merger, const struct tb_report *source, const char *host, const char *alias)
{
    struct tb_machine machine = source->machines ? (struct tb_machine){0} : source->machine;
    for (size_t i = 0; source->machines && i < source->machine_count; i++) {
        if (strcmp(source->machines[i].host, host) == 0)
            machine = source->machines[i];
    }
    machine.host = alias;
    size_t place = 0;
    while (place < merger->merged->machine_count && strcmp(merger->machines[place].host, alias) != 0)
        place++;
    merger->merged->machine_count += place == merger->merged->machine_count;
    merger->machines[place] = machine;
}

static bool add_devices(struct merger *merger, const struct tb_report *source)
{
    for (size_t i = 0; i < source->device_count; i++) {
        const char *host = tb_report_host_of(source, &source->devices[i]);
        const char *alias = host;
        for (int number = 2; alias && clashes(merger, source, host, alias); number++)
            alias = keep(&merger->merged->arena, tb_format("%s#%d", host, number));
        if (!alias)
            return false;
        add_machine(merger, source, host, alias);
        size_t place = find_device(merger, alias, source->devices[i].id);
        merger->merged->device_count += place == merger->merged->device_count;
        merger->devices[place] = source->devices[i];
        merger->hosts[place] = alias;
        merger->places[i] = place;
    }
    return true;
}

static bool add_record(struct merger *merger, const struct tb_report *source, const struct tb_record *record,
                       bool set_aside)
{
    size_t place = merger->places[record->device - source->devices];
    const char *key = keep(&merger->scratch, tb_format("%zu %s", place, record->id));
    if (!key)
        return false;
    struct entry *entry = tb_name_map_find(&merger->entry_of_key, key);
    if (entry)
        merger->merged->replaced_count++;
    else
        entry = &merger->entries[merger->entry_count++];
    *entry = (struct entry){*record, set_aside, source};
    entry->record.device = &merger->devices[place];
    entry->record.host = merger->hosts[place];
    return tb_name_map_put(&merger->entry_of_key, key, entry, NULL) == TB_OK;
}

static bool add_source(struct merger *merger, const struct tb_report *source)
{
    bool added = add_devices(merger, source);
    for (size_t i = 0; added && i < source->record_count; i++)
        added = add_record(merger, source, &source->records[i], false);
    for (size_t i = 0; added && i < source->set_aside_count; i++)
        added = add_record(merger, source, &source->set_aside[i], true);
    return added;
}

static bool make_room(struct merger *merger)
{
    struct tb_report *merged = merger->merged;
    size_t devices = 0;
    size_t records = 0;
    size_t set_aside = 0;
    for (size_t i = 0; i < merged->source_count; i++) {
        devices += merged->sources[i].device_count;
        records += merged->sources[i].record_count;
        set_aside += merged->sources[i].set_aside_count;
    }
    merger->machines = tb_arena_alloc(&merged->arena, devices, sizeof *merger->machines);
    merger->devices = tb_arena_alloc(&merged->arena, devices, sizeof *merger->devices);
    merger->hosts = tb_arena_alloc(&merged->arena, devices, sizeof *merger->hosts);
    merger->places = tb_arena_alloc(&merger->scratch, devices, sizeof *merger->places);
    merger->entries = tb_arena_alloc(&merger->scratch, records + set_aside, sizeof *merger->entries);
    merged->records = tb_arena_alloc(&merged->arena, records, sizeof *merged->records);
    merged->set_aside = tb_arena_alloc(&merged->arena, set_aside, sizeof *merged->set_aside);
    return merger->machines && merger->devices && merger->hosts && merger->places && merger->entries &&
           merged->records && merged->set_aside;
}

static void conclude(const struct merger *merger)
{
    struct tb_report *merged = merger->merged;
    const struct tb_report *newest = &merged->sources[merged->source_count - 1];
    memcpy(merged->started, newest->started, sizeof merged->started);
    merged->version = newest->version;
    merged->seed = newest->seed;
    merged->machine = newest->machine;
    merged->devices = merger->devices;
    if (merged->machine_count > 1) {
        merged->machines = merger->machines;
        merged->device_hosts = merger->hosts;
    } else {
        merged->machine_count = 0;
    }
    merged->complete = true;
    for (size_t i = 0; i < merged->source_count; i++)
        merged->complete &= merged->sources[i].complete || merged->sources[i].record_count > 0;
    for (const struct entry *entry = merger->entries; entry < merger->entries + merger->entry_count; entry++) {
        merged->complete &= entry->source->complete;
        if (entry->set_aside)
            merged->set_aside[merged->set_aside_count++] = entry->record;
        else
            merged->records[merged->record_count++] = entry->record;
    }
}

enum tb_status tb_report_merge(const struct tb_report *sources, size_t source_count, struct tb_report *merged,
                               struct tb_error *error)
{
    merged->sources = sources;
    merged->source_count = source_count;
    struct merger merger = {.merged = merged};
    bool added = make_room(&merger);
    for (size_t i = 0; added && i < source_count; i++)
        added = add_source(&merger, &sources[i]);
    if (added)
        conclude(&merger);
    tb_name_map_release(&merger.entry_of_key);
    tb_arena_release(&merger.scratch);
    return added ? tb_report_order(merged, error) : tb_error_no_memory(error);
}
