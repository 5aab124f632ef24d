#include "cli/draft.h"

#include "base/file.h"
#include "cli/console.h"
#include "report/encoders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESULTS_OPENING "\"results\": ["

/* Samples are most of a report's bytes, and every figure that is drawn from them is kept. */
enum { MOST_SAMPLES = 32 };

/* ---- Names ---- */

static int create_empty(const char *unused, const char *path)
{
    (void)unused;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file < 0 ? -1 : close(file);
}

/* Makes PATH.SUFFIX, or PATH.SUFFIX2 and so on if that is taken, and gives its name, to free. NULL if it cannot. */
static char *make_beside(const char *path, const char *suffix, int (*make)(const char *path, const char *name))
{
    for (unsigned attempt = 1;; attempt++) {
        char *name = attempt > 1 ? tb_format("%s.%s%u", path, suffix, attempt) : tb_format("%s.%s", path, suffix);
        if (!name || make(path, name) == 0)
            return name;
        int cause = errno;
        free(name);
        if (cause != EEXIST)
            return NULL;
    }
}

/* Gives the draft a file of its own. */
static bool step_aside(struct tb_draft *draft, int (*make)(const char *path, const char *name))
{
    char *path = make_beside(draft->path, "partial", make);
    if (!path)
        return false;
    free(draft->path);
    draft->path = path;
    draft->output = NULL;
    return true;
}

static bool is_filled(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_size > 0;
}

/* ---- Saving ---- */

static void complain(const struct tb_draft *draft, const struct tb_error *message)
{
    tb_progress_end(draft->view);
    tb_console_complain(message->message);
}

static void write_out(struct tb_draft *draft)
{
    struct tb_error error;
    bool failed = tb_ledger_save(draft->ledger, draft->path, &error) != TB_OK;
    if (failed && !draft->failing) {
        tb_error_prefix(&error, "results are not being saved as they come");
        complain(draft, &error);
    }
    draft->failing = failed;
}

/* What another run put there may be its finished report, which a mere draft must not replace. */
static void save(void *context)
{
    struct tb_draft *draft = context;
    if (!draft->ledger)
        return;
    const struct tb_output *output = draft->output;
    if (output && !draft->failing && !tb_ledger_is_at(draft->ledger, draft->path) && is_filled(draft->path) &&
        step_aside(draft, create_empty)) {
        struct tb_error message;
        tb_error_write(&message,
                       "another run also writes %s, and the last to end will have it; put %%h and %%r in the name. "
                       "Until this one ends, its results are in %s",
                       output->path, draft->path);
        complain(draft, &message);
    }
    write_out(draft);
}

static void set_frame(struct tb_draft *draft, const struct tb_findings *findings)
{
    struct tb_text text = {0};
    tb_findings_write(&text, findings, &tb_json_format, &(struct tb_view){0});
    char *frame = tb_text_take(&text);
    const char *opening = frame ? strstr(frame, RESULTS_OPENING) : NULL;
    tb_ledger_set_frame(draft->ledger, frame, opening ? (size_t)(opening - frame) + strlen(RESULTS_OPENING) : 0);
}

void tb_draft_save_comparison(void *draft, const struct tb_comparison *comparison)
{
    struct tb_draft *self = draft;
    if (!self->ledger)
        return;
    set_frame(self, &(struct tb_findings){comparison->report, comparison});
    self->has_results = true;
    save(self);
}

struct thinned {
    struct tb_summary summary;
    double samples[MOST_SAMPLES];
};

static const struct tb_summary *thin(const struct tb_summary *summary, struct thinned *thinned)
{
    if (!summary || summary->samples.count <= MOST_SAMPLES)
        return summary;
    for (size_t i = 0; i < MOST_SAMPLES; i++)
        thinned->samples[i] = summary->samples.values[i * summary->samples.count / MOST_SAMPLES];
    thinned->summary = *summary;
    thinned->summary.samples = (struct tb_samples){thinned->samples, MOST_SAMPLES};
    return &thinned->summary;
}

static void put_record(void *context, size_t place, const struct tb_record *record)
{
    struct tb_draft *draft = context;
    if (!draft->ledger)
        return;
    struct thinned wall;
    struct thinned kernel;
    struct tb_record brief = *record;
    brief.wall_ns = thin(record->wall_ns, &wall);
    brief.kernel_ns = thin(record->kernel_ns, &kernel);
    struct tb_text text = {0};
    tb_json_write_record(&(struct tb_json_writer){.out = &text, .depth = 2}, &brief);
    tb_ledger_put(draft->ledger, place, tb_text_take(&text));
    draft->has_results = true;
}

struct tb_keeper tb_draft_keeper(struct tb_draft *draft)
{
    return (struct tb_keeper){draft, put_record, save};
}

/* ---- Beginning and end ---- */

static const struct tb_output *choose_output(const struct tb_outputs *outputs)
{
    const struct tb_output *first_file = NULL;
    for (size_t i = 0; i < outputs->count; i++) {
        const struct tb_output *output = &outputs->items[i];
        if (tb_path_is_stream(output->path))
            continue;
        if (output->format == &tb_json_format)
            return output;
        first_file = first_file ? first_file : output;
    }
    return first_file;
}

/* The draft goes in at once, or a run that was killed early would leave the last one's report to be read as its own. */
enum tb_status tb_draft_begin(struct tb_draft *draft, const struct tb_outputs *outputs,
                              const struct tb_findings *findings, size_t record_count, struct tb_progress_view *view,
                              struct tb_error *error)
{
    const struct tb_output *output = choose_output(outputs);
    if (!output)
        return TB_OK;
    *draft = (struct tb_draft){.output = output, .path = tb_path_follow(output->path), .view = view};
    if (draft->path && output->format != &tb_json_format && !step_aside(draft, create_empty)) {
        struct tb_error message;
        tb_error_write(&message, "results are not being saved as they come: cannot create %s.partial", draft->path);
        complain(draft, &message);
        return TB_OK;
    }
    draft->ledger = draft->path ? tb_ledger_create(record_count) : NULL;
    if (!draft->ledger)
        return tb_error_no_memory(error);
    if (draft->output && is_filled(draft->path))
        draft->old_path = make_beside(draft->path, "old", link);
    set_frame(draft, findings);
    write_out(draft);
    return TB_OK;
}

void tb_draft_close(struct tb_draft *draft)
{
    if (draft->ledger)
        tb_ledger_close(draft->ledger);
}

/* Leaves the output as the run found it, as a failed replacement would. The old report stays where it is if it would
 * otherwise cost the only copy of the results. */
static void restore_old(struct tb_draft *draft, bool keep_draft)
{
    char *place = tb_format("%s", draft->path);
    if (place && (!keep_draft || step_aside(draft, link)))
        rename(draft->old_path, place);
    free(place);
    free(draft->old_path);
    draft->old_path = NULL;
}

void tb_draft_end(struct tb_draft *draft, bool superseded)
{
    bool replaced = draft->output && draft->output->written;
    bool exists = draft->ledger && !replaced && tb_ledger_is_at(draft->ledger, draft->path);
    bool keep = exists && draft->has_results && !superseded;
    if (exists && draft->output && draft->old_path)
        restore_old(draft, keep);
    else if (!keep && draft->path && (exists || (!replaced && !is_filled(draft->path))))
        unlink(draft->path);
    if (keep) {
        struct tb_error message;
        tb_error_write(&message, "%sthe results are in %s, as an incomplete JSON report",
                       draft->failing ? "some of " : "", draft->path);
        tb_console_complain(message.message);
    }
    tb_file_discard(&draft->old_path);
    tb_ledger_destroy(draft->ledger);
    free(draft->path);
    *draft = (struct tb_draft){0};
}
