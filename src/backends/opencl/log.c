#include "backends/opencl/log.h"

#include <stdlib.h>
#include <string.h>

#define UNNAMED "<kernel>"
#define DIRECTIVE "#line "

struct place {
    const char *file;
    int file_length;
    long line;
};

static void follow_directive(const char *directive, struct place *place)
{
    char *rest = NULL;
    place->line = strtol(directive + strlen(DIRECTIVE), &rest, 10);
    const char *end = rest + strcspn(rest, "\n");
    if (strncmp(rest, " \"", 2) == 0 && end - rest > 2 && end[-1] == '"') {
        place->file = rest + 2;
        place->file_length = (int)(end - 1 - place->file);
    }
}

static struct place place_of(const char *source, long physical_line)
{
    struct place place = {UNNAMED, (int)strlen(UNNAMED), 1};
    for (long line = 1; line < physical_line && *source; line++) {
        if (strncmp(source, DIRECTIVE, strlen(DIRECTIVE)) == 0)
            follow_directive(source, &place);
        else
            place.line++;
        source += strcspn(source, "\n");
        source += *source == '\n';
    }
    return place;
}

void tb_opencl_relocate_log(struct tb_text *out, const char *log, const char *source)
{
    for (const char *found = strstr(log, UNNAMED ":"); found; found = strstr(log, UNNAMED ":")) {
        char *rest = NULL;
        const struct place place = place_of(source, strtol(found + strlen(UNNAMED ":"), &rest, 10));
        tb_text_printf(out, "%.*s%.*s:%ld", (int)(found - log), log, place.file_length, place.file, place.line);
        log = rest;
    }
    tb_text_append(out, log);
}
