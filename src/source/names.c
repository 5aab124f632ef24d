#include "source/names.h"

#include <string.h>

struct tb_name {
    const char *text;
    void *value;
    struct tb_name *next_in_bucket;
    struct tb_name *older;
};

static size_t bucket_of(const char *name)
{
    return tb_hash(TB_HASH_START, name, strlen(name)) % TB_NAME_BUCKETS;
}

void tb_names_put(struct tb_job *job, struct tb_names *names, const char *name, void *value)
{
    struct tb_name *entry = tb_job_alloc(job, 1, sizeof *entry);
    if (!entry)
        return;
    struct tb_name **bucket = &names->buckets[bucket_of(name)];
    *entry = (struct tb_name){name, value, *bucket, names->newest};
    *bucket = names->newest = entry;
}

void *tb_names_find(const struct tb_names *names, const char *name)
{
    for (const struct tb_name *entry = names->buckets[bucket_of(name)]; entry; entry = entry->next_in_bucket) {
        if (strcmp(entry->text, name) == 0)
            return entry->value;
    }
    return NULL;
}

void tb_names_drop_since(struct tb_names *names, const struct tb_name *mark)
{
    for (; names->newest != mark; names->newest = names->newest->older)
        names->buckets[bucket_of(names->newest->text)] = names->newest->next_in_bucket;
}
