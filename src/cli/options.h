/* The options: one table for the parser, --help and the manual. */
#ifndef TB_CLI_OPTIONS_H
#define TB_CLI_OPTIONS_H

#include "cli/commands.h"

struct tb_option {
    const char *name;
    char letter;          /* Or 0. */
    const char *argument; /* What help calls it; NULL if it takes none. */
    unsigned commands;
    /* Stores `text` in `field`, a member of the settings. */
    enum tb_status (*read)(const char *text, void *field, struct tb_arena *arena, struct tb_error *error);
    size_t offset;
    const char *help;
};

extern const struct tb_option tb_options[];
extern const size_t tb_option_count;

/* The settings before any option is read. */
struct tb_settings tb_settings_default(void);

/* Adds to a list that lives in `arena`. The word is borrowed. */
enum tb_status tb_words_push(struct tb_words *words, const char *word, struct tb_arena *arena, struct tb_error *error);

#endif
