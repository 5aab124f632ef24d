/* What the command and option tables look like to a reader. */
#ifndef TB_CLI_HELP_H
#define TB_CLI_HELP_H

#include "cli/commands.h"

/* The hidden command that prints a page of the manual with its generated parts brought up to date. */
#define TB_MANUAL_COMMAND "__manual"

/* With no command, the overview. */
void tb_help_write(struct tb_text *out, const struct tb_command *command);

/* Appends the names of the commands with these bits, with commas between. */
void tb_help_name_commands(struct tb_text *out, unsigned bits);

/* Appends `page`, with what lies between each "<!-- generated: NAME -->" line and the next "<!-- end -->" replaced. */
enum tb_status tb_help_refresh_page(struct tb_text *out, const char *page, struct tb_error *error);

#endif
