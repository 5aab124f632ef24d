/* The parts of the man page that come from the command and option tables. */
#ifndef TB_CLI_MAN_PAGE_H
#define TB_CLI_MAN_PAGE_H

#include "base/text.h"

/* The hidden command that prints them, for the build to put into packaging/tbench.1.in. */
#define TB_MAN_PAGE_COMMAND "__man"

/* Appends the sections COMMANDS and OPTIONS, in roff. */
void tb_man_page_write(struct tb_text *out);

#endif
