/* library BACKEND KERNELS.cl: takes a mock device through all that tbench.h does, for a sweep of faults.
 *
 * A call that fails has its message printed and is made again, and the data must still come out right. Exits with 0 if
 * nothing failed, with 1 if something did, and with 70 if the library misbehaved. */
#include "base/memory.h"
#include "tbench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

enum { LENGTH = 1021 };

#define OPTIONS(type, ...) (&(struct type){.struct_size = sizeof(struct type), __VA_ARGS__})

static struct tb_error error;
static bool troubled;

static struct {
    struct tb_device_map *map;
    struct tb_device *device;
    struct tb_array *x, *table, *slice, *joined;
    struct tb_device_array *alone;
    struct tb_graph *graph;
    struct tb_snapshot *snapshot;
    struct tb_plan *plan;
    struct tb_trace *trace;
} made;

_Noreturn static void finish(int code)
{
    tb_device_map_destroy(made.map);
    tb_device_close(made.device);
    tb_array_destroy(made.x);
    tb_array_destroy(made.table);
    tb_array_destroy(made.slice);
    tb_array_destroy(made.joined);
    tb_device_array_destroy(made.alone);
    tb_graph_destroy(made.graph);
    tb_snapshot_destroy(made.snapshot);
    tb_plan_destroy(made.plan);
    tb_trace_destroy(made.trace);
    memset(&made, 0, sizeof made); /* So that LeakSanitizer finds nothing through it. */
    exit(code);
}

static void require(bool condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        finish(EX_SOFTWARE);
    }
}

static bool went_well(enum tb_status status)
{
    if (status != TB_OK) {
        fprintf(stderr, "%s\n", error.message);
        troubled = true;
        require(status == TB_NO_MEMORY || status == TB_DRIVER || status == TB_IO || status == TB_BUILD_FAILED,
                "that status blames the request or the device's abilities");
    }
    return status == TB_OK;
}

static void insist(enum tb_status status)
{
    const char *lasting = getenv("TB_INJECT_LASTING");
    if (status != TB_OK && lasting && *lasting == '1')
        finish(EXIT_FAILURE);
    require(went_well(status), "the call failed again, though the fault had passed");
}

#define TRY(call) (went_well(call) ? (void)0 : insist(call))

static void write_line(struct tb_array *array, int32_t slope)
{
    for (int32_t i = 0; i < tb_array_length(array); i++)
        ((int32_t *)tb_array_data(array))[i] = slope * i + 1;
}

static void expect_line(const int32_t *elements, int32_t slope)
{
    for (int32_t i = 0; i < LENGTH; i++)
        require(elements[i] == slope * i + 1, "the data is wrong");
}

/* A driver starts once in a process, so a failure there is final. */
static void open_device(const char *backend)
{
    TRY(tb_device_map_create(OPTIONS(tb_device_filter, .backend = backend), &made.map, &error));
    const struct tb_backend_info *info = tb_device_map_backend(made.map, 0);
    if (!info->available) {
        fprintf(stderr, "%s\n", info->reason);
        finish(EXIT_FAILURE);
    }
    printf("%zu devices\n", tb_device_map_device_count(made.map));
    TRY(tb_device_open(made.map, NULL, &made.device, &error));
}

static void use_arrays(bool can_grow)
{
    const struct tb_array_options *pinned = OPTIONS(tb_array_options, .pin_for = made.device);
    TRY(tb_array_create(TB_I32, LENGTH, pinned, &made.x, &error));
    write_line(made.x, 3);
    TRY(tb_array_slice(made.x, &(struct tb_range){.count = 4, .has_count = true}, NULL, &made.slice, &error));
    TRY(tb_array_concat((struct tb_array *[]){made.x, made.slice}, 2, NULL, &made.joined, &error));
    TRY(tb_array_wrap(TB_I32, tb_array_data(made.joined), LENGTH, &made.table, &error));

    TRY(tb_device_array_create(made.device, TB_I32, LENGTH,
                               OPTIONS(tb_device_array_options, .header = true, .grow_in_place = can_grow), &made.alone,
                               &error));
    TRY(tb_device_array_upload(made.alone, made.x, NULL, &error));
    TRY(tb_device_array_resize(made.alone, LENGTH + 1, &error));
    TRY(tb_device_array_reserve(made.alone, 600000, &error));
    TRY(tb_device_array_shrink(made.alone, &error));
    TRY(tb_device_array_realloc(made.alone, LENGTH, true, &error));
    write_line(made.x, 0);
    TRY(tb_device_array_download(made.alone, made.x, NULL, &error));
    expect_line(tb_array_data(made.x), 3);
    TRY(tb_device_flush_cache(made.device, &error));
}

static void make_snapshot(const char *source)
{
    const struct tb_arg args[] = {tb_arg_array(0), tb_arg_array(1), tb_arg_scalar(TB_I32, &(int32_t){0})};
    const struct tb_compiler_flags flags[] = {{"opencl", "-DA=1"}, {"cuda", "-D A=1"}, {"level-zero", "-DA=1"}};
    const struct tb_task_options *task =
        OPTIONS(tb_task_options, .kernel = "keep", .files = &source, .file_count = 1,
                .defines = (const char *[]){"ELEMENT=int"}, .define_count = 1, .flags = flags,
                .flags_count = TB_COUNT(flags), .shape.global = {LENGTH}, .args = args, .arg_count = TB_COUNT(args));
    TRY(tb_graph_create(&made.graph, &error));
    TRY(tb_graph_add_array(made.graph,
                           OPTIONS(tb_graph_array_options, .name = "x", .host = made.x, .upload = TB_UPLOAD_EVERY,
                                   .download = TB_DOWNLOAD_ON_DEMAND, .halo = 1),
                           NULL, &error));
    TRY(tb_graph_add_array(made.graph, OPTIONS(tb_graph_array_options, .host = made.table, .whole = true), NULL,
                           &error));
    TRY(tb_graph_add_task(made.graph, task, NULL, &error));
    TRY(tb_snapshot_create(made.graph, &made.snapshot, &error));
}

static void execute(void)
{
    static int32_t slope = 3;
    struct tb_result *result = NULL;
    write_line(made.x, ++slope);
    TRY(tb_plan_execute(made.plan, &result, &error));
    write_line(made.x, 0);
    TRY(tb_result_download(result, 0, NULL, &error));
    expect_line(tb_array_data(made.x), slope);
}

static void use_plan(const struct tb_plan_options *options)
{
    TRY(tb_plan_create(made.snapshot, made.device, options, &made.plan, &error));
    execute();
    tb_plan_stop_checking(made.plan);
    execute();
    execute();

    int32_t seen[LENGTH] = {0};
    TRY(tb_device_array_peek(tb_plan_device_array(made.plan, 1), 0, LENGTH, seen, &error));
    expect_line(seen, 3);
    TRY(tb_device_array_copy(tb_plan_device_array(made.plan, 1), made.alone, &error));

    tb_plan_set_timers(made.plan, true);
    execute();
    require(tb_plan_timers(made.plan)->kernel_ns > 0, "the kernels took no time");
    TRY(tb_plan_set_trace(made.plan, made.trace, 0, &error));
    tb_plan_free_memory(made.plan);
    execute();
    tb_plan_destroy(made.plan);
    made.plan = NULL;
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: library BACKEND KERNELS.cl");
    const bool can_replay = strcmp(argv[1], "opencl") != 0;
    const bool can_grow = strcmp(argv[1], "cuda") == 0;
    open_device(argv[1]);
    use_arrays(can_grow);
    make_snapshot(argv[2]);
    TRY(tb_trace_create(made.device, &made.trace, &error));
    use_plan(OPTIONS(tb_plan_options, .checking = true, .replay = can_replay, .grow_in_place = can_grow));
    use_plan(OPTIONS(tb_plan_options, .checking = true, .replay = can_replay, .batch_bytes = 1600));
    require(tb_trace_event_at(made.trace, 10), "the trace is short");
    finish(troubled ? EXIT_FAILURE : EXIT_SUCCESS);
}
