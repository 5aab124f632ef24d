/* An OpenCL driver that, as a worker loads it, commits the fault that TB_PLANT names. With it scripts/sanitize shows
 * that what a sanitizer finds in a worker is not lost. */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Volatile, so that the compiler neither sees the faults nor removes them. */
static volatile int number = INT_MAX;
static volatile size_t size_bytes = 8;
static char *volatile block;

static void *write_number(void *unused)
{
    number = 0;
    return unused;
}

static void overrun(void)
{
    block = malloc(size_bytes);
    block[size_bytes] = 1;
}

static void overflow(void)
{
    number = number + 1;
}

/* Many, since a stale copy of an address on the stack hides its block. */
static void leak(void)
{
    for (int i = 0; i < 100; i++)
        block = malloc(size_bytes);
}

static void race(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, write_number, NULL) != 0)
        return;
    while (number != 0)
        continue;
    pthread_join(thread, NULL);
}

/* A loader's first call. A constructor would not do, since ThreadSanitizer does not watch inside dlopen. */
__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *function);

void *clGetExtensionFunctionAddress(const char *function)
{
    (void)function;
    static const struct {
        const char *name;
        void (*commit)(void);
    } faults[] = {{"overrun", overrun}, {"overflow", overflow}, {"leak", leak}, {"race", race}};
    const char *name = getenv("TB_PLANT");
    for (size_t i = 0; name && i < sizeof faults / sizeof *faults; i++)
        if (strcmp(name, faults[i].name) == 0)
            faults[i].commit();
    return NULL;
}
