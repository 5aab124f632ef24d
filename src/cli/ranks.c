#include "cli/ranks.h"

#include "base/file.h"
#include "runner/launcher.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* -1 if it has none. */
static int64_t last_number_in(const char *text)
{
    int64_t number = -1;
    for (const char *at = strpbrk(text, DIGITS); at; at = strpbrk(at + strspn(at, DIGITS), DIGITS))
        number = strtoll(at, NULL, 10);
    return number;
}

/* A wrapper script may have put the rank or the host in the name itself. Only the last number is taken for a rank, so
 * one that is there by chance lets a single rank through, and the others still refuse. */
static bool is_own(const char *argument, const char *path, const struct tb_launcher *launcher)
{
    return strstr(argument, "%r") || last_number_in(argument) == launcher->launch.rank ||
           (launcher->one_rank_a_host && strstr(path, tb_host_name())) || tb_path_is_stream(path);
}

static enum tb_status check(const char *option, const char *argument, const char *path,
                            const struct tb_launcher *launcher, struct tb_error *error)
{
    if (launcher->launch.size < 2 || is_own(argument, path, launcher))
        return TB_OK;
    return tb_error_set(error, TB_INVALID,
                        "%s %s: this is rank %" PRId64 " of %" PRId64
                        ", and the ranks would overwrite each other's results; put %%r in the name",
                        option, argument, launcher->launch.rank, launcher->launch.size);
}

enum tb_status tb_ranks_check_outputs(const struct tb_settings *settings, const struct tb_outputs *outputs,
                                      struct tb_error *error)
{
    struct tb_launcher launcher;
    tb_launcher_find(&launcher, NULL);
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < settings->outputs.count; i++)
        status = check("-o", settings->outputs.items[i], outputs->items[i].path, &launcher, error);
    if (status == TB_OK && settings->trace)
        status = check("--trace", settings->trace, outputs->trace.path, &launcher, error);
    return status;
}
