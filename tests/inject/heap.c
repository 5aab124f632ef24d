/* Stands between the project's code and all that allocates for it, through the linker's --wrap: see local.mk. */
#include "inject.h"

#include "base/memory.h"

#include <cJSON.h>
#include <dirent.h>
#include <errno.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Declares real_NAME and wrap_NAME, under the names that the linker gives them. */
#define WRAP(name) \
    __typeof__(name) real_##name __asm__("__real_" #name); \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name)

WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(free);
WRAP(strdup);
WRAP(strndup);
WRAP(vasprintf);
WRAP(realpath);
WRAP(getcwd);
WRAP(scandir);
WRAP(fopen);
WRAP(setenv);
WRAP(newlocale);
WRAP(pthread_create);
WRAP(tb_arena_alloc);
WRAP(tb_arena_copy);
WRAP(tb_arena_string);

static _Atomic int64_t allocations, live_blocks, live_bytes;

struct inject_heap inject_heap(void)
{
    return (struct inject_heap){allocations, live_blocks, live_bytes};
}

__attribute__((always_inline)) static inline bool refused(void)
{
    allocations++;
    if (!inject_fails(NULL))
        return false;
    errno = ENOMEM;
    return true;
}

static void *gained(void *block)
{
    live_blocks += block != NULL;
    live_bytes += (int64_t)malloc_usable_size(block);
    return block;
}

static void *given_up(void *block)
{
    live_blocks -= block != NULL;
    live_bytes -= (int64_t)malloc_usable_size(block);
    return block;
}

void *wrap_malloc(size_t size_bytes)
{
    return refused() ? NULL : gained(real_malloc(size_bytes));
}

void *wrap_calloc(size_t count, size_t item_bytes)
{
    return refused() ? NULL : gained(real_calloc(count, item_bytes));
}

void *wrap_realloc(void *block, size_t size_bytes)
{
    if (refused())
        return NULL;
    void *moved = real_realloc(given_up(block), size_bytes);
    gained(moved ? moved : block);
    return moved;
}

void wrap_free(void *block)
{
    real_free(given_up(block));
}

char *wrap_strdup(const char *text)
{
    return refused() ? NULL : gained(real_strdup(text));
}

char *wrap_strndup(const char *text, size_t most_bytes)
{
    return refused() ? NULL : gained(real_strndup(text, most_bytes));
}

__attribute__((format(printf, 2, 0))) int wrap_vasprintf(char **restrict text, const char *restrict format,
                                                         va_list args)
{
    const int length = refused() ? -1 : real_vasprintf(text, format, args);
    if (length >= 0)
        gained(*text);
    return length;
}

/* What _FORTIFY_SOURCE makes of it. */
__attribute__((format(printf, 3, 0))) int wrap_checked_vasprintf(char **text, int level, const char *format,
                                                                 va_list args) __asm__("__wrap___vasprintf_chk");

int wrap_checked_vasprintf(char **text, int level, const char *format, va_list args)
{
    (void)level;
    return wrap_vasprintf(text, format, args);
}

char *wrap_realpath(const char *restrict path, char *restrict room)
{
    if (room)
        return real_realpath(path, room);
    return refused() ? NULL : gained(real_realpath(path, NULL));
}

char *wrap_getcwd(char *room, size_t size_bytes)
{
    if (room)
        return real_getcwd(room, size_bytes);
    return refused() ? NULL : gained(real_getcwd(NULL, size_bytes));
}

int wrap_scandir(const char *restrict folder, struct dirent ***restrict entries, int (*accept)(const struct dirent *),
                 int (*compare)(const struct dirent **, const struct dirent **))
{
    const int count = refused() ? -1 : real_scandir(folder, entries, accept, compare);
    for (int i = 0; i < count; i++)
        gained((*entries)[i]);
    if (count >= 0)
        gained(*entries);
    return count;
}

FILE *wrap_fopen(const char *restrict path, const char *restrict mode)
{
    return refused() ? NULL : real_fopen(path, mode);
}

int wrap_setenv(const char *name, const char *value, int replace)
{
    return refused() ? -1 : real_setenv(name, value, replace);
}

locale_t wrap_newlocale(int categories, const char *name, locale_t base)
{
    return refused() ? NULL : real_newlocale(categories, name, base);
}

int wrap_pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes, void *(*start)(void *),
                        void *restrict argument)
{
    return refused() ? ENOMEM : real_pthread_create(thread, attributes, start, argument);
}

/* Any of an arena's allocations may be the one that needs a new block. So each place that asks is failed, though
 * not each time. */
__attribute__((always_inline)) static inline bool refused_by_arena(void)
{
    return inject_tells_places() && refused();
}

void *wrap_tb_arena_alloc(struct tb_arena *arena, size_t count, size_t item_bytes)
{
    return refused_by_arena() ? NULL : real_tb_arena_alloc(arena, count, item_bytes);
}

void *wrap_tb_arena_copy(struct tb_arena *arena, const void *data, size_t size_bytes)
{
    return refused_by_arena() ? NULL : real_tb_arena_copy(arena, data, size_bytes);
}

char *wrap_tb_arena_string(struct tb_arena *arena, const char *text)
{
    return refused_by_arena() ? NULL : real_tb_arena_string(arena, text);
}

__attribute__((constructor)) static void stand_before_cjson(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){wrap_malloc, wrap_free});
}
