/* growth BACKEND EXECUTIONS PLANS: what repeating things does to memory, as a line of JSON for each kind of repeat.
 *
 * An execution uploads 512 floats, runs a kernel and downloads them. A plan is made from a new graph, executed with its
 * timers on, and destroyed. `allocations` and `live_bytes` are the project's own; `heap_bytes` and `resident_bytes`
 * are the whole process's, with the driver. All are increases since a warm-up. */
#include "inject.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { LENGTH = 512, WARM_UP = 20, VARIANT_SHARE = 100 };

#define OPTIONS(type, ...) (&(struct type){.struct_size = sizeof(struct type), __VA_ARGS__})

static struct tb_error error;
static struct tb_device *device;
static struct tb_plan *plan;

static void require(enum tb_status status)
{
    if (status != TB_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static enum tb_status make_plan(const struct tb_plan_options *options)
{
    struct tb_array *x = NULL;
    struct tb_graph *graph = NULL;
    struct tb_snapshot *snapshot = NULL;
    const struct tb_arg args[] = {tb_arg_array(0)};
    require(tb_array_create(TB_F32, LENGTH, OPTIONS(tb_array_options, .pin_for = device), &x, &error));
    require(tb_graph_create(&graph, &error));
    require(tb_graph_add_array(
        graph, OPTIONS(tb_graph_array_options, .host = x, .upload = TB_UPLOAD_EVERY, .download = TB_DOWNLOAD_EVERY),
        NULL, &error));
    require(tb_graph_add_task(graph,
                              OPTIONS(tb_task_options, .kernel = "k", .shape.global = {LENGTH}, .args = args,
                                      .arg_count = TB_COUNT(args),
                                      .code = "kernel void k(global float *x) { x[get_global_id(0)] += 1; }"),
                              NULL, &error));
    require(tb_snapshot_create(graph, &snapshot, &error));
    const enum tb_status status = tb_plan_create(snapshot, device, options, &plan, &error);
    tb_snapshot_destroy(snapshot);
    tb_graph_destroy(graph);
    tb_array_destroy(x);
    return status;
}

static void execute(void)
{
    require(tb_plan_execute(plan, NULL, &error));
}

static void use_a_new_plan(void)
{
    require(make_plan(OPTIONS(tb_plan_options, .checking = true)));
    tb_plan_set_timers(plan, true);
    execute();
    tb_plan_destroy(plan);
}

struct reading {
    struct inject_heap own;
    int64_t heap_bytes;
    int64_t resident_bytes;
};

static struct reading read_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const struct mallinfo2 heap = mallinfo2();
    return (struct reading){inject_heap(), (int64_t)(heap.uordblks + heap.hblkhd), usage.ru_maxrss * INT64_C(1024)};
}

static void measure(const char *name, void (*repeated)(void), long count)
{
    for (int i = 0; i < WARM_UP; i++)
        repeated();
    const struct reading before = read_memory();
    for (long i = 0; i < count; i++)
        repeated();
    const struct reading after = read_memory();
    printf("{\"name\": \"%s\", \"count\": %ld, \"allocations\": %" PRId64 ", \"live_bytes\": %" PRId64
           ", \"heap_bytes\": %" PRId64 ", \"resident_bytes\": %" PRId64 "}\n",
           name, count, after.own.allocations - before.own.allocations, after.own.live_bytes - before.own.live_bytes,
           after.heap_bytes - before.heap_bytes, after.resident_bytes - before.resident_bytes);
}

static void measure_executions(const char *name, const struct tb_plan_options *options, bool timed, long count)
{
    const enum tb_status status = make_plan(options);
    if (status == TB_UNSUPPORTED && options->replay)
        return;
    require(status);
    tb_plan_set_timers(plan, timed);
    measure(name, execute, count);
    if (tb_plan_counters(plan)->bytes_down != (count + WARM_UP) * LENGTH * (int64_t)sizeof(float))
        require(tb_error_set(&error, TB_WRONG_RESULT, "not every execution downloaded"));
    tb_plan_destroy(plan);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        require(tb_error_set(&error, TB_INVALID, "usage: growth BACKEND EXECUTIONS PLANS"));
    struct tb_device_map *map = NULL;
    require(tb_device_map_create(OPTIONS(tb_device_filter, .backend = argv[1]), &map, &error));
    require(tb_device_open(map, NULL, &device, &error));
    tb_device_map_destroy(map);

    const long executions = strtol(argv[2], NULL, 10);
    const long fewer = executions / VARIANT_SHARE;
    measure_executions("plain", OPTIONS(tb_plan_options, .batch_bytes = 0), false, executions);
    measure_executions("timed", OPTIONS(tb_plan_options, .batch_bytes = 0), true, fewer);
    measure_executions("replayed", OPTIONS(tb_plan_options, .replay = true), false, fewer);
    measure_executions("batched", OPTIONS(tb_plan_options, .batch_bytes = 512), false, fewer);
    measure("plans", use_a_new_plan, strtol(argv[3], NULL, 10));
    tb_device_close(device);
    return EXIT_SUCCESS;
}
