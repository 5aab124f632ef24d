/* The baseline's small work as plans, so that the two can take turns in one process. */
#include "bare.h"

static const char code[] = "kernel void nothing(void) {}\n"
                           "kernel void increase(global int *a) { a[get_global_id(0)] += 1; }\n";

struct tb_device *bare_device_open(const char *backend, const char *device_name)
{
    struct tb_device_map *map = NULL;
    struct tb_device *device = NULL;
    const struct tb_device_filter filter = {.struct_size = sizeof filter, .backend = backend};
    bare_require(tb_device_map_create(&filter, &map, &bare_error));
    bare_require(tb_device_open(map, device_name, &device, &bare_error));
    tb_device_map_destroy(map);
    return device;
}

static void add_travelling_array(struct tb_graph *graph, struct tb_device *device)
{
    const struct tb_array_options pinned = {.struct_size = sizeof pinned, .pin_for = device};
    struct tb_graph_array_options array = {
        .struct_size = sizeof array, .name = "data", .upload = TB_UPLOAD_EVERY, .download = TB_DOWNLOAD_EVERY};
    bare_require(tb_array_create(TB_I32, BARE_SMALL_LENGTH, &pinned, &array.host, &bare_error));
    bare_require(tb_graph_add_array(graph, &array, NULL, &bare_error));
    tb_array_destroy(array.host);
}

struct tb_plan *bare_plan_create(struct tb_device *device, enum bare_kernel kernel)
{
    const struct tb_arg data = tb_arg_array(0);
    const struct tb_task_options task = {.struct_size = sizeof task,
                                         .kernel = kernel == BARE_INCREASE ? "increase" : "nothing",
                                         .code = code,
                                         .shape = {.global = {BARE_KERNEL_ITEMS}, .local = {BARE_KERNEL_ITEMS}},
                                         .args = &data,
                                         .arg_count = kernel == BARE_INCREASE};
    struct tb_graph *graph = NULL;
    struct tb_snapshot *snapshot = NULL;
    struct tb_plan *plan = NULL;
    bare_require(tb_graph_create(&graph, &bare_error));
    if (kernel == BARE_INCREASE)
        add_travelling_array(graph, device);
    bare_require(tb_graph_add_task(graph, &task, NULL, &bare_error));
    bare_require(tb_snapshot_create(graph, &snapshot, &bare_error));
    bare_require(tb_plan_create(snapshot, device, NULL, &plan, &bare_error));
    tb_snapshot_destroy(snapshot);
    tb_graph_destroy(graph);
    return plan;
}
