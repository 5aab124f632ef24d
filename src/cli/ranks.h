/* `run` as one of several processes that a launcher started. */
#ifndef TB_CLI_RANKS_H
#define TB_CLI_RANKS_H

#include "cli/outputs.h"

/* Refuses an output that the other ranks would write too, since all but one rank's results would be lost. */
enum tb_status tb_ranks_check_outputs(const struct tb_settings *settings, const struct tb_outputs *outputs,
                                      struct tb_error *error);

#endif
