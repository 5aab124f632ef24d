#include "source/prelude.h"

#include "base/file.h"
#include "source/embedded.h"
#include "source/names.h"
#include "source/token.h"

#include <string.h>

static const char marker[] = "//:";

struct part {
    const char *file;
    int line;
    const char *start, *end;
    bool needed;
    struct part *next;
};

struct tb_prelude {
    struct tb_job *job;
    struct tb_names names;
    struct part *parts;
};

static void add_names(struct tb_prelude *prelude, struct part *part, const char *at)
{
    for (at += strspn(at, " "); *at && *at != '\n'; at += strspn(at, " ")) {
        size_t length = strcspn(at, " \n");
        tb_names_put(prelude->job, &prelude->names, tb_job_copy(prelude->job, at, length), part);
        at += length;
    }
}

/* Gives the list's new tail. */
static struct part **read_parts(struct tb_prelude *prelude, const struct tb_embedded_file *file, struct part **tail)
{
    struct part *part = NULL;
    int line = 1;
    for (const char *at = file->text; *at; line++) {
        const char *next = at + strcspn(at, "\n");
        next += *next != '\0';
        bool marked = tb_starts_with(at, marker);
        if (marked && (!part || part->start != at)) {
            part = *tail = tb_job_alloc(prelude->job, 1, sizeof *part);
            if (!part)
                break;
            tail = &part->next;
        }
        if (marked) {
            add_names(prelude, part, at + strlen(marker));
            *part = (struct part){.file = file->name, .line = line + 1, .start = next};
        }
        if (part)
            part->end = next;
        at = next;
    }
    return tail;
}

struct tb_prelude *tb_prelude_read(struct tb_job *job)
{
    struct tb_prelude *prelude = tb_job_alloc(job, 1, sizeof *prelude);
    if (!prelude)
        return NULL;
    prelude->job = job;
    struct part **tail = &prelude->parts;
    for (const struct tb_embedded_file *file = tb_embedded_files; file->name; file++) {
        if (strcmp(tb_path_extension(file->name), ".cuh") == 0)
            tail = read_parts(prelude, file, tail);
    }
    return job->status == TB_OK ? prelude : NULL;
}

bool tb_prelude_has(const struct tb_prelude *prelude, const char *name)
{
    return tb_names_find(&prelude->names, name) != NULL;
}

static struct part *find_part(const struct tb_prelude *prelude, const char *name, size_t length)
{
    char key[64];
    if (length >= sizeof key)
        return NULL;
    memcpy(key, name, length);
    key[length] = '\0';
    struct part *part = tb_names_find(&prelude->names, key);
    size_t stem = strcspn(key, "0123456789");
    if (part || stem == length)
        return part;
    memcpy(key + stem, "#", sizeof "#");
    return tb_names_find(&prelude->names, key);
}

/* A name after "::" is CUDA's own or a member. */
static void need_names(struct tb_prelude *prelude, const char *text, const char *end)
{
    for (const char *at = text; at < end; at++) {
        if ((at == text || at[-1] == '\n') && (tb_starts_with(at, "//") || tb_starts_with(at, "#line ")))
            at += strcspn(at, "\n");
        const char *name = at;
        while (at < end && tb_is_name_byte((unsigned char)*at))
            at++;
        if (name == at || (name - text >= 2 && tb_starts_with(name - 2, "::")))
            continue;
        struct part *part = find_part(prelude, name, (size_t)(at - name));
        if (part && !part->needed) {
            part->needed = true;
            need_names(prelude, part->start, part->end);
        }
    }
}

void tb_prelude_write(struct tb_prelude *prelude, const char *code, struct tb_text *out)
{
    need_names(prelude, code, code + strlen(code));
    for (const struct part *part = prelude->parts; part; part = part->next) {
        if (part->needed) {
            tb_text_printf(out, "#line %d \"<tbench>/%s\"\n", part->line, part->file);
            tb_text_append_bytes(out, part->start, (size_t)(part->end - part->start));
        }
    }
}
