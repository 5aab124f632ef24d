/* How a command that has measured or judged something ends: its files, standard output and its exit code. */
#ifndef TB_CLI_PUBLISH_H
#define TB_CLI_PUBLISH_H

#include "cli/draft.h"

/* A reader that goes away, or a limit on files' sizes, must not end a command before its files are written. */
void tb_publish_prepare(void);

/* Writes the outputs and standard output, and complains of what it cannot. False unless all were written. */
bool tb_publish(const struct tb_settings *settings, struct tb_outputs *outputs, const struct tb_findings *findings);
/* Likewise for findings that cannot be had again from a file, which it takes more pains not to lose. Ends the draft. */
bool tb_publish_measured(const struct tb_settings *settings, struct tb_outputs *outputs, struct tb_draft *draft,
                         const struct tb_findings *findings);

/* For `gate`, once it has tried to publish. */
int tb_comparison_exit_code(const struct tb_comparison *comparison, bool published);
/* For `compare`: publishes, and gives the exit code. */
int tb_publish_comparison(const struct tb_settings *settings, struct tb_outputs *outputs,
                          const struct tb_comparison *comparison);

#endif
