/* The tb_archive functions of read.h. */
#include "report/read.h"

#include "base/folder.h"
#include "base/parallel.h"

#include <stdlib.h>
#include <string.h>

/* Fewer are not worth a thread, and each thread holds a whole file and its tree. */
enum { FILES_A_THREAD = 32 };

/* Files that are read at once, each into its own report. */
struct batch {
    const char **paths;
    size_t count;
    struct tb_report *reports;
};

static enum tb_status add_path(struct batch *batch, const char *path, struct tb_error *error)
{
    const char **paths = tb_list_grow(batch->paths, batch->count, sizeof *paths);
    if (!paths)
        return tb_error_no_memory(error);
    paths[batch->count++] = path;
    batch->paths = paths;
    return TB_OK;
}

static enum tb_status list_files(struct batch *batch, const char *path, struct tb_arena *arena, struct tb_error *error)
{
    if (!tb_is_folder(path))
        return add_path(batch, path, error);
    struct tb_folder_listing listing = {0};
    enum tb_status status = tb_folder_list(path, ".json", arena, &listing, error);
    if (status == TB_OK && listing.count == 0)
        status = tb_error_set(error, TB_INVALID, "the folder %s has no .json report", path);
    for (size_t i = 0; status == TB_OK && i < listing.count; i++)
        status = add_path(batch, listing.paths[i], error);
    return status;
}

static enum tb_status read_some(void *context, size_t worker, int64_t first, int64_t count, struct tb_error *error)
{
    (void)worker;
    const struct batch *batch = context;
    enum tb_status status = TB_OK;
    for (int64_t i = first; status == TB_OK && i < first + count; i++)
        status = tb_report_read(batch->paths[i], &batch->reports[i], error);
    return status;
}

/* Takes over the report, unless memory runs out. */
static enum tb_status insert(struct tb_archive *archive, struct tb_report *report, struct tb_error *error)
{
    struct tb_report *reports = tb_list_grow(archive->reports, archive->count, sizeof *reports);
    if (!reports)
        return tb_error_no_memory(error);
    size_t place = archive->count++;
    for (; place > 0 && strcmp(reports[place - 1].started, report->started) > 0; place--)
        reports[place] = reports[place - 1];
    reports[place] = *report;
    *report = (struct tb_report){0};
    archive->reports = reports;
    return TB_OK;
}

enum tb_status tb_archive_add_all(struct tb_archive *archive, const struct tb_words *paths, struct tb_error *error)
{
    struct tb_arena arena = {0};
    struct batch batch = {0};
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < paths->count; i++)
        status = list_files(&batch, paths->items[i], &arena, error);
    if (status == TB_OK && !(batch.reports = tb_arena_alloc(&arena, batch.count, sizeof *batch.reports)))
        status = tb_error_no_memory(error);
    if (status == TB_OK)
        status = tb_parallel_for((int64_t)batch.count, FILES_A_THREAD, read_some, &batch, error);
    for (size_t i = 0; batch.reports && i < batch.count; i++) {
        if (status == TB_OK)
            status = insert(archive, &batch.reports[i], error);
        tb_report_release(&batch.reports[i]);
    }
    free(batch.paths);
    tb_arena_release(&arena);
    return status;
}

enum tb_status tb_archive_add(struct tb_archive *archive, const char *path, struct tb_error *error)
{
    return tb_archive_add_all(archive, &(struct tb_words){&path, 1}, error);
}

void tb_archive_release(struct tb_archive *archive)
{
    for (size_t i = 0; i < archive->count; i++)
        tb_report_release(&archive->reports[i]);
    free(archive->reports);
    *archive = (struct tb_archive){0};
}
