/* Which point fails. It allocates nothing itself. */
#include "inject.h"

#include "base/memory.h"
#include "base/text.h"

#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Points that share a slot count as repeats of one. The slot after the last says that this run has had its fault. */
enum { SLOTS = 65521, SPENT = SLOTS, MAX_FRAMES = 24, DRIVER_FRAMES = 2 };

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for the ends of the program's code. */
extern const char __executable_start[], etext[];

static const char *folder;
static _Atomic uint16_t *failed, *reached;
static long depth, repeats, stride, lasting;
static atomic_bool heap_gone, driver_gone;

static int open_file(const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, 0666);
    if (file < 0)
        abort();
    return file;
}

static void *map_counts(const char *name)
{
    const size_t size_bytes = (SLOTS + 1) * sizeof *failed;
    const int file = open_file(name, 0);
    void *counts = ftruncate(file, (off_t)size_bytes) == 0
                       ? mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (counts == MAP_FAILED)
        abort();
    close(file);
    return counts;
}

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

__attribute__((constructor)) static void join_sweep(void)
{
    folder = getenv("TB_INJECT");
    if (!folder)
        return;
    depth = TB_MIN(setting("TB_INJECT_DEPTH", 0), MAX_FRAMES - DRIVER_FRAMES);
    repeats = setting("TB_INJECT_REPEATS", 0);
    stride = setting("TB_INJECT_STRIDE", 1);
    lasting = setting("TB_INJECT_LASTING", 0);
    failed = map_counts("failed");
    reached = map_counts("reached");
}

__attribute__((destructor)) static void report_heap(void)
{
    if (!folder)
        return;
    const int file = open_file("heap", O_APPEND);
    dprintf(file, "%" PRId64 " %" PRId64 "\n", inject_heap().live_blocks, inject_heap().allocations);
    close(file);
}

/* Offsets into the program, which unlike addresses are the same in every process. Gives how many. */
__attribute__((noinline)) static size_t trace_calls(size_t offsets[MAX_FRAMES], int most_frames)
{
    void *frames[MAX_FRAMES];
    const int frame_count = most_frames ? backtrace(frames, most_frames) : 0;
    size_t count = 0;
    for (int i = 0; i < frame_count; i++) {
        const uintptr_t address = (uintptr_t)frames[i];
        if (address >= (uintptr_t)__executable_start && address < (uintptr_t)etext)
            offsets[count++] = address - 1 - (uintptr_t)__executable_start;
    }
    return count;
}

static void report_fault(const char *name)
{
    size_t offsets[MAX_FRAMES];
    const size_t count = trace_calls(offsets, MAX_FRAMES);
    const int file = open_file("fault", O_APPEND);
    dprintf(file, "%s\n", name);
    for (size_t i = 0; i < count; i++)
        dprintf(file, "%#zx%c", offsets[i], i + 1 < count ? ' ' : '\n');
    close(file);
}

bool inject_fails(const char *call)
{
    atomic_bool *gone = call ? &driver_gone : &heap_gone;
    if (repeats == 0 || reached[SPENT])
        return *gone;
    size_t offsets[MAX_FRAMES];
    const size_t count = trace_calls(offsets, depth ? (int)depth + (call ? DRIVER_FRAMES : 0) : 0);
    const char *name = call ? call : "allocation";
    const uint64_t hash = tb_hash(tb_hash(TB_HASH_START, name, strlen(name)), offsets, count * sizeof *offsets);
    const long slot = (long)(hash % SLOTS);
    if (slot % stride != 0 || failed[slot] >= repeats || ++reached[slot] <= failed[slot] ||
        atomic_exchange(&reached[SPENT], 1))
        return false;
    failed[slot]++;
    *gone = lasting;
    report_fault(name);
    return true;
}

bool inject_tells_places(void)
{
    return depth > 0;
}
