#include "cli/commands.h"

#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "report/best.h"
#include "report/table.h"
#include "report/units.h"
#include "runner/interrupt.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct session {
    const struct tb_settings *settings;
    char host[HOST_NAME_MAX + 1];
    struct tb_workload workload;
    struct tb_outputs outputs;
    struct tb_discovery devices;
    struct tb_report report;
};

static enum tb_status check_parameter(const struct tb_selection *selection, const char *name, struct tb_error *error)
{
    struct tb_nearest nearest = {.word = name};
    for (size_t i = 0; i < selection->count; i++) {
        const struct tb_point *point = selection->items[i].point;
        for (size_t j = 0; j < point->param_count; j++) {
            if (strcmp(point->params[j].name, name) == 0)
                return TB_OK;
            tb_nearest_offer(&nearest, point->params[j].name);
        }
    }
    if (!nearest.best)
        return tb_error_set(error, TB_INVALID, "--best: no selected case has parameters");
    return tb_error_set(error, TB_INVALID, "--best: no selected case has a parameter \"%s\"; did you mean %s?", name,
                        nearest.best);
}

static enum tb_status check_best(const struct session *session, struct tb_error *error)
{
    const struct tb_words *names = &session->settings->best;
    if (names->count > 0 && session->settings->run.check_only)
        return tb_error_set(error, TB_INVALID, "--best needs times, and --check-only takes none");
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < names->count; i++)
        status = check_parameter(session->workload.selection, names->items[i], error);
    return status;
}

/* Everything that can be refused before a kernel runs. */
static enum tb_status prepare(struct session *session, struct tb_error *error)
{
    const struct tb_settings *settings = session->settings;
    if (gethostname(session->host, sizeof session->host - 1) != 0)
        snprintf(session->host, sizeof session->host, "unknown");
    enum tb_status status = tb_workload_load(settings, &session->workload, error);
    if (status == TB_OK)
        status = check_best(session, error);
    if (status == TB_OK)
        status = tb_outputs_plan(&settings->outputs, session->host, &session->workload, &session->outputs, error);
    if (status != TB_OK)
        return status;
    tb_interrupt_catch();
    status = tb_devices_find(settings, true, &session->devices, error);
    return status == TB_OK ? tb_outputs_prepare(&session->outputs, error) : status;
}

static enum tb_status measure(struct session *session, struct tb_error *error)
{
    struct tb_report *report = &session->report;
    time_t now = time(NULL);
    struct tm utc;
    strftime(report->started, sizeof report->started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    report->machine = session->devices.machine;
    report->machine.host = session->host;

    struct tb_progress_view view = {0};
    struct tb_observer observer = tb_progress_begin(&view);
    enum tb_status status =
        tb_supervise(session->workload.selection, &session->devices, &session->settings->run, &observer, report, error);
    tb_progress_end(&view);
    return status;
}

static void append_destinations(struct tb_text *out, const struct tb_outputs *outputs)
{
    size_t written = 0;
    for (size_t i = 0; i < outputs->count; i++) {
        if (outputs->items[i].written) {
            tb_text_append(out, written++ ? ", " : "Saved ");
            tb_style_append(out, &(struct tb_style){0}, TB_TONE_PLAIN, outputs->items[i].path);
        }
    }
    tb_text_append(out, written ? "\n" : "");
}

/* Where standard output is for a program, the closing words that a person needs go to standard error. */
static bool publish(struct session *session)
{
    const struct tb_settings *settings = session->settings;
    bool saved = tb_outputs_write(&session->outputs, &session->report, settings->by);
    struct tb_text out = {0};
    struct tb_text closing = {0};
    settings->format->write_report(&out, &session->report, &(struct tb_view){tb_console_style(stdout), settings->by});
    if (settings->format != &tb_table_format) {
        struct tb_style style = tb_console_style(stderr);
        tb_table_write_notes(&closing, &session->report, &style);
    }
    append_destinations(settings->format == &tb_table_format ? &out : &closing, &session->outputs);
    struct tb_error error;
    bool shown = tb_console_write(stdout, &out, &error) == TB_OK;
    tb_console_write(stderr, &closing, NULL);
    if (!shown)
        tb_console_complain(error.message);
    return saved && shown;
}

static bool fails_on(bool asked, const char *word, size_t count)
{
    if (!asked || count == 0)
        return false;
    struct tb_error message;
    tb_error_write(&message, "--fail-on %s fails this run: %zu result%s", word, count, tb_plural(count));
    tb_console_complain(message.message);
    return true;
}

static int verdict(const struct tb_tally *tally, const struct tb_fail_on *fail_on)
{
    bool failed = tally->failures > 0;
    failed |= fails_on(fail_on->skip, "skip", tally->of_status[TB_RESULT_SKIP]);
    failed |= fails_on(fail_on->unchecked, "unchecked", tally->of_status[TB_RESULT_UNCHECKED]);
    failed |= fails_on(fail_on->unexpected_pass, "unexpected_pass", tally->unexpected_passes);
    if (failed)
        return TB_EXIT_FAILED;
    if (tally->of_status[TB_RESULT_SKIP] < tally->total)
        return TB_EXIT_OK;
    tb_console_complain("nothing ran: all results were skipped");
    return TB_EXIT_NOTHING;
}

static int run_session(struct session *session)
{
    const struct tb_settings *settings = session->settings;
    struct tb_error error;
    enum tb_status status = prepare(session, &error);
    if (status == TB_OK)
        status = measure(session, &error);
    /* Before --best, which must not hide from the exit code anything that happened. */
    struct tb_tally tally = tb_report_tally(&session->report);
    if (status == TB_OK && settings->best.count > 0)
        status = tb_report_keep_best(&session->report, &settings->best, &error);
    if (status != TB_OK)
        return tb_console_exit_code(status, &error);
    bool published = publish(session);
    if (!session->report.complete)
        return TB_EXIT_SIGNAL + tb_interrupt_signal();
    return published ? verdict(&tally, &settings->fail_on) : TB_EXIT_USAGE;
}

int tb_command_run(const struct tb_settings *settings)
{
    /* A reader that goes away, or a limit on files' sizes, must not end the run before its reports are written. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct session session = {.settings = settings};
    int code = run_session(&session);
    tb_report_release(&session.report);
    tb_discovery_release(&session.devices);
    tb_outputs_release(&session.outputs);
    tb_workload_release(&session.workload);
    return code;
}
