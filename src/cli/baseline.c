#include "cli/baseline.h"

#include "cli/options.h"
#include "gate/saved.h"

#include <string.h>

enum tb_status tb_baseline_load(const struct tb_settings *settings, struct tb_archive *archive, struct tb_error *error)
{
    const struct tb_policy *policy = &settings->policy;
    bool judges =
        policy->strict || policy->allow.count > 0 || policy->threshold != tb_settings_default().policy.threshold;
    if (!settings->baseline)
        return judges ? tb_error_set(error, TB_INVALID, "--threshold, --strict and --allow need a --baseline") : TB_OK;
    if (settings->best.count > 0)
        return tb_error_set(error, TB_INVALID,
                            "--best and --baseline do not go together: the points that lose would be missing");
    enum tb_status status = tb_archive_add(archive, settings->baseline, error);
    return status == TB_OK ? TB_OK : tb_error_within(error, status, "--baseline");
}

struct omissions {
    const struct tb_report *report;
    bool chose_devices;
    struct tb_name_map ids; /* Those that the suites have and the run did not take. */
};

static bool ran_on(const struct tb_report *report, const struct tb_device_info *like)
{
    for (const struct tb_device_info *device = report->devices; device < report->devices + report->device_count;
         device++) {
        if (like->backend && like->name && strcmp(device->backend, like->backend) == 0 &&
            strcmp(device->name, like->name) == 0)
            return true;
    }
    return false;
}

static bool was_left_out(const struct tb_record *before, const void *context)
{
    const struct omissions *omissions = context;
    return tb_name_map_find(&omissions->ids, before->id) ||
           (omissions->chose_devices && !ran_on(omissions->report, before->device));
}

static enum tb_status list_omissions(const struct tb_selection *all, const struct tb_selection *taken,
                                     struct tb_name_map *ids, struct tb_error *error)
{
    struct tb_name_map taken_ids = {0};
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < taken->count; i++)
        status = tb_name_map_put(&taken_ids, taken->items[i].id, &taken->items[i], error);
    for (size_t i = 0; status == TB_OK && all && i < all->count; i++) {
        if (!tb_name_map_find(&taken_ids, all->items[i].id))
            status = tb_name_map_put(ids, all->items[i].id, &all->items[i], error);
    }
    tb_name_map_release(&taken_ids);
    return status;
}

enum tb_status tb_baseline_compare(const struct tb_settings *settings, const struct tb_workload *workload,
                                   const struct tb_archive *archive, const struct tb_report *report,
                                   struct tb_comparison *comparison, struct tb_error *error)
{
    *comparison = (struct tb_comparison){.complete = report->complete,
                                         .from_run = true,
                                         .base = settings->baseline,
                                         .report = report,
                                         .history = archive->reports,
                                         .history_count = archive->count};
    const struct tb_device_selectors *devices = &settings->devices;
    struct omissions omissions = {
        report, .chose_devices = devices->backends.count + devices->devices.count + devices->predicates.count > 0};
    /* Suites that are too large, or lack a file, without their selectors excuse nothing. */
    struct tb_selection *all = NULL;
    if (tb_selection_create(workload->suites, workload->suite_count, NULL, &all, NULL) == TB_NO_MEMORY)
        return tb_error_no_memory(error);
    enum tb_status status = list_omissions(all, workload->selection, &omissions.ids, error);
    if (status == TB_OK)
        status = tb_compare_saved(comparison, &settings->policy, &(struct tb_excuse){was_left_out, &omissions}, error);
    tb_name_map_release(&omissions.ids);
    tb_selection_destroy(all);
    return status == TB_OK ? TB_OK : tb_error_within(error, status, "--baseline");
}
