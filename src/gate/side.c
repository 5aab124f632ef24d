#include "gate/side.h"

#include <string.h>
#include <unistd.h>

static void put(char **environment, char *setting)
{
    size_t length = strcspn(setting, "=") + 1;
    while (*environment && strncmp(*environment, setting, length) != 0)
        environment++;
    *environment = setting;
}

char **tb_environment_with(const struct tb_words *settings, struct tb_arena *arena)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = tb_arena_alloc(arena, count + settings->count + 1, sizeof *environment);
    if (!environment)
        return NULL;
    memcpy(environment, environ, count * sizeof *environment);
    for (size_t i = 0; i < settings->count; i++) {
        char *setting = tb_arena_string(arena, settings->items[i]);
        if (!setting)
            return NULL;
        put(environment, setting);
    }
    return environment;
}

char **tb_environment_enter(char **environment)
{
    char **previous = environ;
    if (environment)
        environ = environment;
    return previous;
}

void tb_side_release_reports(struct tb_side *side)
{
    tb_report_release(&side->report);
    tb_report_release(&side->second_check);
}
