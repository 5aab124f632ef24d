/* Shell completion. The scripts in packaging/completion know no command or option: they ask the program. */
#ifndef TB_CLI_COMPLETE_H
#define TB_CLI_COMPLETE_H

#include "base/text.h"

#define TB_COMPLETE_COMMAND "__complete"

/* `words` follow the program's name, unquoted, and the last, which may be empty, is being typed. Appends a line that
 * says which paths the shell should add: "none", "folders", or "files" and any extensions. Then a line for each word
 * that could replace the last, with a tab before its help if it has any. Loads no driver. */
void tb_complete(struct tb_text *out, char **words, size_t count);

#endif
