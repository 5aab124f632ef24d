#include "cli/commands.h"

#include "cli/console.h"
#include "cli/publish.h"
#include "gate/saved.h"
#include "report/merge.h"
#include "report/read.h"

struct session {
    struct tb_archive base;
    struct tb_archive new;
    struct tb_report merged; /* If the new side is a folder of several. */
    struct tb_outputs outputs;
    struct tb_comparison comparison;
};

static enum tb_status compare(const struct tb_settings *settings, struct session *session, struct tb_error *error)
{
    enum tb_status status = tb_archive_add(&session->base, settings->operands.items[0], error);
    if (status == TB_OK)
        status = tb_archive_add(&session->new, settings->operands.items[1], error);
    if (status == TB_OK && session->new.count > 1)
        status = tb_report_merge(session->new.reports, session->new.count, &session->merged, error);
    if (status == TB_OK)
        status =
            tb_outputs_plan(&settings->outputs, tb_host_name(), &(struct tb_workload){0}, &session->outputs, error);
    if (status == TB_OK)
        status = tb_outputs_protect(&session->outputs, &session->base, error);
    if (status == TB_OK)
        status = tb_outputs_protect(&session->outputs, &session->new, error);
    if (status != TB_OK)
        return status;
    session->comparison =
        (struct tb_comparison){.complete = true,
                               .base = settings->operands.items[0],
                               .report = session->new.count > 1 ? &session->merged : session->new.reports,
                               .history = session->base.reports,
                               .history_count = session->base.count};
    return tb_compare_saved(&session->comparison, &settings->policy, NULL, error);
}

int tb_command_compare(const struct tb_settings *settings)
{
    tb_publish_prepare();
    struct session session = {0};
    struct tb_error error;
    enum tb_status status = compare(settings, &session, &error);
    int code = status == TB_OK ? tb_publish_comparison(settings, &session.outputs, &session.comparison)
                               : tb_console_exit_code(status, &error);
    tb_comparison_release(&session.comparison);
    tb_outputs_release(&session.outputs);
    tb_report_release(&session.merged);
    tb_archive_release(&session.new);
    tb_archive_release(&session.base);
    return code;
}
