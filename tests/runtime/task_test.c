/* What a kernel is given and may do: sources, arguments, shapes, headers, guard zones, and arrays over 4 GiB. */
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static const char code[] = "kernel void poke(global int *x, long at, int value) { x[at] = value; }\n"
                           "kernel void carry(global int *to, global const int *from, long at) { to[at] = from[at]; }\n"
                           "kernel void visit(global int *x) {\n"
                           "    size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);\n"
                           "    atomic_add(x + row * get_global_size(0) + get_global_id(0), 5);\n"
                           "}\n"
                           "kernel void mirror(global int *x, local int *tile) {\n"
                           "    tile[get_local_id(0)] = x[get_global_id(0)];\n"
                           "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                           "    x[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];\n"
                           "}\n"
                           "kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fours(global int *x) {\n"
                           "    x[get_global_id(0)] = get_local_size(0);\n"
                           "}\n"
                           "kernel void unpack(global int *out, global const int *headed) {\n"
                           "    out[0] = *(global const ulong *)headed;\n"
                           "    out[1] = headed[2];\n"
                           "    out[2] = headed[6];\n"
                           "}\n"
                           "kernel void widths(global long *out, char a, ushort b, float c, long d) {\n"
                           "    out[0] = a; out[1] = b; out[2] = (long)c; out[3] = d;\n"
                           "}\n";

static struct tb_graph *graph_of(struct tb_array *x)
{
    struct tb_graph *graph = new_graph();
    add_array(graph, .name = "x", .host = x, .download = TB_DOWNLOAD_EVERY);
    return graph;
}

static struct tb_graph *with_task(struct tb_array *x, const struct tb_task_options *options)
{
    struct tb_graph *graph = graph_of(x);
    add_task_with(graph, options);
    return graph;
}

/* A graph of array "x" and one task from the code above. */
#define one_task(x, name, ...) with_task(x, OPTIONS(tb_task_options, .kernel = name, .code = code, __VA_ARGS__))

static void scalars_of_every_width_arrive(void **state UNUSED)
{
    struct tb_array *x = new_line(TB_I64, 4, 0, 0);
    struct tb_graph *graph =
        one_task(x, "widths", .shape.global = {1},
                 ARGS(ARRAY(0), tb_arg_scalar(TB_I8, &(int8_t){-3}), tb_arg_scalar(TB_U16, &(uint16_t){65000}),
                      tb_arg_scalar(TB_F32, &(float){1e6F}), I64(INT64_MIN + 1)));
    assert_executes(new_plan_with(graph, NULL));
    assert_memory_equal(tb_array_data(x), ((int64_t[]){-3, 65000, 1000000, INT64_MIN + 1}), 32);
}

static void arguments_are_checked_against_the_signature(void **state UNUSED)
{
    const struct {
        const char *kernel;
        struct tb_arg args[4];
        size_t count;
        const char *message;
    } cases[] = {
        {"poke", {ARRAY(0), I64(0)}, 2, "task \"poke\": the kernel takes 3 arguments, not 2"},
        {"poke", {ARRAY(0), I64(0), I32(0), I32(0)}, 4, "takes 3 arguments, not 4"},
        {"poke", {ARRAY(0), I32(0), I32(0)}, 3, "argument 2: it is i32, but the kernel takes i64 as at"},
        {"poke", {ARRAY(0), I64(0), tb_arg_scalar(TB_F32, &(float){0})}, 3, "argument 3: it is f32"},
        {"poke", {I64(0), I64(0), I32(0)}, 3, "argument 1: it is i64, but the kernel takes an array"},
        {"poke", {ARRAY(0), ARRAY(0), I32(0)}, 3, "argument 2: it is an array"},
        {"mirror", {ARRAY(0), ARRAY(0)}, 2, "the kernel takes local memory as tile"},
    };
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        struct tb_graph *graph = one_task(new_line(TB_I32, 1, 0, 0), cases[i].kernel, .shape.global = {1},
                                          .args = cases[i].args, .arg_count = cases[i].count);
        assert_refused(try_plan(graph, .checking = false), TB_INVALID, cases[i].message);
        assert_refused(try_plan(graph, .batch_bytes = 4), TB_INVALID, cases[i].message);
    }
}

static void an_array_of_the_wrong_precision_is_refused(void **state UNUSED)
{
    static const char source[] = "kernel void one(global float *x) { x[0] = 1; }\n"
                                 "kernel void pair(global float2 *x) { x[0] = (float2)(0, 2); }\n"
                                 "kernel void wide(global double *x) { x[0] = 1; }\n";
    const struct {
        const char *kernel;
        enum tb_type type;
        struct tb_arg arg;
        const char *message;
    } cases[] = {
        {"one", TB_F64, ARRAY(0), "argument 1: array \"x\" is of f64, but the kernel takes an array of f32"},
        {"wide", TB_F32, ARRAY(0), "argument 1: array \"x\" is of f32, but the kernel takes an array of f64"},
        {"wide", TB_F32, tb_arg_offset(0, 2), "is of f32, but the kernel takes an array of f64"},
    };
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        struct tb_graph *graph = with_task(new_line(cases[i].type, 4, 0, 1),
                                           OPTIONS(tb_task_options, .kernel = cases[i].kernel, .code = source,
                                                   .shape.global = {1}, ARGS(cases[i].arg)));
        assert_refused(try_plan(graph, .checking = false), TB_INVALID, cases[i].message);
    }

    struct tb_array *x = new_line(TB_F64, 1, 0, 1);
    assert_executes(new_plan_with(
        with_task(x, OPTIONS(tb_task_options, .kernel = "pair", .code = source, .shape.global = {1}, ARGS(ARRAY(0)))),
        NULL));
    assert_memory_equal(tb_array_data(x), ((float[]){0, 2}), 8);
}

static void arguments_and_shapes_change_between_executions(void **state UNUSED)
{
    struct tb_array *x = new_line(TB_I32, 4, 0, 0);
    struct tb_plan *plan =
        new_plan_with(one_task(x, "poke", .shape.global = {1}, ARGS(ARRAY(0), I64(0), I32(0))), NULL);
    for (int32_t i = 0; i < 4; i++) {
        assert_ok(tb_plan_set_arg(plan, 0, 1, I64(i), &error));
        assert_ok(tb_plan_set_arg(plan, 0, 2, I32(3 * i + 1), &error));
        assert_refused(tb_plan_set_arg(plan, 0, 2, I64(9), &error), TB_INVALID, "only a scalar's value");
        assert_refused(tb_plan_set_shape(plan, 0, &(struct tb_shape){.global = {-1}}, &error), TB_RANGE, "-1");
        assert_refused(tb_plan_set_shape(plan, 0, &(struct tb_shape){.dimensions = 2}, &error), TB_INVALID, "not 2");
        assert_executes(plan);
    }
    assert_refused(tb_plan_set_arg(plan, 0, 0, ARRAY(0), &error), TB_INVALID, "only a scalar's value");
    assert_refused(tb_plan_set_arg(plan, 0, 3, I32(0), &error), TB_INVALID, "no argument at position 3");
    assert_refused(tb_plan_set_arg(plan, 1, 0, I32(0), &error), TB_INVALID, "there is no task 1");

    assert_ok(tb_plan_set_arg(plan, 0, 2, I32(-1), &error));
    assert_ok(tb_plan_set_shape(plan, 0, &(struct tb_shape){.global = {0}}, &error));
    assert_executes(plan);
    assert_int_equal(tb_plan_counters(plan)->launches, 4);
    expect_line(x, 0, 4, 3, 1);
}

static void structs_and_offsets_are_copied_and_change(void **state UNUSED)
{
    static const char source[] = "typedef struct { char scale; int2 shift; } line;\n"
                                 "kernel void k(global int *x, line l, global int *none) {\n"
                                 "    x[get_global_id(0)] = none ? 0 : l.scale * get_global_id(0) + l.shift.y;\n"
                                 "}\n";
    struct tb_array *x = new_line(TB_I32, 8, 0, -1);
    struct tb_arg lanes[] = {I32(0), I32(5)};
    struct tb_arg members[] = {tb_arg_number(3), tb_arg_vector(lanes, 2)};
    struct tb_graph *graph = new_graph();
    add_array(graph, .host = x, .download = TB_DOWNLOAD_EVERY);
    add_task(graph, .kernel = "k", .code = source, .shape.global = {2}, .offset = {1},
             ARGS(tb_arg_offset(0, 1), tb_arg_struct(members, 2), tb_arg_null()));
    lanes[1] = I32(7);
    struct tb_plan *plan = new_plan_with(graph, NULL);
    assert_executes(plan);
    expect_line(x, 2, 4, 3, 2);

    assert_ok(tb_plan_set_arg(plan, 0, 1, tb_arg_struct(members, 2), &error));
    assert_ok(tb_plan_set_arg(plan, 0, 0, tb_arg_offset(0, 3), &error));
    assert_ok(tb_plan_set_offset(plan, 0, (int64_t[3]){2}, &error));
    /* A refusal changes no member, not even an earlier one. */
    members[0] = tb_arg_number(4);
    members[1] = I32(0);
    assert_refused(tb_plan_set_arg(plan, 0, 1, tb_arg_struct(members, 2), &error), TB_INVALID,
                   "not what an argument is");
    members[0] = tb_arg_number(128);
    assert_refused(tb_plan_set_arg(plan, 0, 1, tb_arg_struct(members, 2), &error), TB_RANGE, "i8 cannot hold 128");
    members[0] = tb_arg_struct(members, 1);
    assert_refused(tb_plan_set_arg(plan, 0, 1, members[0], &error), TB_INVALID, "nested at most");
    assert_refused(tb_plan_set_offset(plan, 0, (int64_t[3]){0, 1}, &error), TB_RANGE, "dimension 1");
    assert_executes(plan);
    expect_line(x, 0, 2, 0, -1);
    expect_line(x, 5, 7, 3, -2);
    expect_line(x, 7, 8, 0, -1);
}

static void a_build_follows_defines_and_flags(void **state UNUSED)
{
    static const char defined[] = "kernel void k(global int *x) { x[AT] = VALUE; }";
    static const char *const defines[] = {"AT=0", "AT=1", "AT=1"};
    static const char *const values[] = {"-DVALUE=4", "-DVALUE=4", "-DVALUE=7"};
    struct tb_array *x = new_line(TB_I32, 2, 0, 0);
    for (size_t i = 0; i < TB_COUNT(defines); i++) {
        const struct tb_compiler_flags flags = {tb_device_describe(device)->backend, values[i]};
        struct tb_graph *graph = graph_of(x);
        add_task(graph, .kernel = "k", .code = defined, .defines = &defines[i], .define_count = 1, .flags = &flags,
                 .flags_count = 1, .shape.global = {1}, ARGS(ARRAY(0)));
        assert_executes(new_plan_with(graph, NULL));
    }
    expect_line(x, 0, 2, 3, 4);
}

static void a_built_in_kernel_needs_no_source(void **state UNUSED)
{
    struct tb_array *x = new_line(TB_I32, 64, 3, 0);
    struct tb_graph *graph = graph_of(x);
    add_task(graph, .kernel = "vector_increase", .shape.global = {64}, ARGS(ARRAY(0), I32(9)));
    assert_executes(new_plan_with(graph, NULL));
    expect_line(x, 0, 64, 3, 9);
}

/* The file is gone when this returns. */
static struct tb_graph *with_file(struct tb_array *x, const char *extension, const char *text)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/tbench-XXXXXX%s", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", extension);
    const int file = mkstemps(path, (int)strlen(extension));
    assert_true(file >= 0);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    close(file);
    struct tb_graph *graph = graph_of(x);
    add_task(graph, .kernel = "k", .files = (const char *[]){path}, .file_count = 1, .shape.global = {1},
             ARGS(ARRAY(0)));
    unlink(path);
    return graph;
}

static void a_backend_takes_only_its_own_kinds_of_file(void **state UNUSED)
{
    struct tb_array *x = new_line(TB_I32, 1, 0, 1);
    assert_executes(new_plan_with(with_file(x, ".cl", "kernel void k(global int *x) { *x += 20; }"), NULL));
    expect_line(x, 0, 1, 0, 21);
    struct tb_graph *native = with_file(x, ".cu", "__global__ void k(int *x) { *x += 300; }");
    if (strcmp(tb_device_describe(device)->backend, "cuda") != 0) {
        assert_refused(try_plan(native, .checking = false), TB_UNSUPPORTED, "can use none of its sources");
        return;
    }
    assert_refused(try_plan(native, .batch_bytes = 4), TB_UNSUPPORTED, "batches need an OpenCL C source");
    assert_executes(new_plan_with(native, NULL));
    expect_line(x, 0, 1, 0, 321);
}

static void a_failed_build_says_where(void **state UNUSED)
{
    struct tb_graph *graph = new_graph();
    add_task(graph, .kernel = "k", .code = "\nkernel void k(void) { mistake; }", .code_path = "mine.cl");
    assert_refused(try_plan(graph, .checking = false), TB_BUILD_FAILED, "mistake");
    assert_contains(error.message, "mine.cl");
    graph = one_task(new_line(TB_I32, 1, 0, 0), "absent", .shape.global = {1});
    assert_refused(try_plan(graph, .checking = false), TB_BUILD_FAILED, "absent");
}

static void exactly_the_range_runs_in_groups_of_many(void **state UNUSED)
{
    static const struct tb_shape shapes[] = {
        {1, {1031, 1, 1}, {0}}, {1, {100003, 1, 1}, {0}}, {2, {101, 67, 1}, {0}}, {3, {37, 5, 11}, {0}}};
    for (size_t i = 0; i < TB_COUNT(shapes); i++) {
        const int64_t items = shapes[i].global[0] * shapes[i].global[1] * shapes[i].global[2];
        struct tb_array *x = new_line(TB_I32, items, 1, 0);
        struct tb_plan *plan = new_plan(one_task(x, "visit", .shape = shapes[i], ARGS(ARRAY(0))), .checking = true);
        assert_executes(plan);
        expect_line(x, 0, items, 1, 5);
        const struct tb_shape *ran = &tb_plan_task(plan, 0)->shape;
        assert_memory_equal(ran->global, shapes[i].global, sizeof ran->global);
        assert_true(ran->local[0] * ran->local[1] * ran->local[2] > 1);
    }
}

static void a_local_size_rounds_the_range_up(void **state UNUSED)
{
    struct tb_array *x = new_line(TB_I32, 20, 1, 0);
    struct tb_plan *plan = new_plan_with(
        one_task(x, "mirror", .shape.global = {9}, .shape.local = {8}, ARGS(ARRAY(0), tb_arg_local(32))), NULL);
    assert_executes(plan);
    assert_int_equal(tb_plan_task(plan, 0)->shape.global[0], 16);
    expect_line(x, 0, 8, -1, 7);
    expect_line(x, 8, 16, -1, 23);
    expect_line(x, 16, 20, 1, 0);

    const struct tb_device_info *info = tb_device_describe(device);
    assert_ok(tb_plan_set_arg(plan, 0, 1, tb_arg_local(info->local_memory_bytes + 1), &error));
    assert_refused(tb_plan_execute(plan, NULL, &error), TB_UNSUPPORTED, "bytes of local memory are over the device's");
    assert_ok(tb_plan_set_arg(plan, 0, 1, tb_arg_local(32), &error));
    assert_ok(tb_plan_set_shape(plan, 0, &(struct tb_shape){.global = {1}, .local = {info->max_group + 1}}, &error));
    assert_refused(tb_plan_execute(plan, NULL, &error), TB_UNSUPPORTED, "is over the device's");
    assert_int_equal(tb_plan_counters(plan)->launches, 1);
}

static void a_kernel_that_uses_its_groups_gets_no_idle_items(void **state UNUSED)
{
    struct tb_array *x = new_line(TB_I32, 1031, 1, 0);
    struct tb_plan *plan =
        new_plan(one_task(x, "mirror", .shape.global = {1031}, ARGS(ARRAY(0), tb_arg_local(8192))), .checking = true);
    assert_executes(plan);
    assert_int_equal(tb_plan_task(plan, 0)->shape.local[0], 1);
    expect_line(x, 0, 1031, 1, 0);

    plan = new_plan_with(one_task(x, "fours", .shape.global = {1028}, ARGS(ARRAY(0))), NULL);
    assert_executes(plan);
    expect_line(x, 0, 1028, 0, 4);
    assert_ok(tb_plan_set_shape(plan, 0, &(struct tb_shape){.global = {8}, .local = {8}}, &error));
    assert_refused(tb_plan_execute(plan, NULL, &error), TB_INVALID, "local size 8 is not the 4 that the kernel");
}

static void a_header_gives_the_current_length(void **state UNUSED)
{
    struct tb_array *x = new_line(TB_I32, 3, 0, 0);
    struct tb_graph *graph = graph_of(x);
    add_array(graph, .host = new_line(TB_I32, 10, 1, 77), .header = true);
    add_task(graph, .kernel = "unpack", .code = code, .shape.global = {1}, ARGS(ARRAY(0), ARRAY(1)));
    struct tb_plan *plan = new_plan(graph, .grow_in_place = backend_can_grow_in_place());
    static const int32_t lengths[] = {10, 4, 9, 3000000, 1};
    for (size_t i = 0; i < TB_COUNT(lengths); i++) {
        assert_ok(tb_device_array_resize(tb_plan_device_array(plan, 1), lengths[i], &error));
        assert_executes(plan);
        assert_memory_equal(tb_array_data(x), ((int32_t[]){lengths[i], 4, 77}), 12);
    }
    assert_int_equal(tb_plan_counters(plan)->bytes_up, 12 + 40);
}

static void checking_poisons_new_memory(void **state UNUSED)
{
    struct tb_graph *graph = new_graph();
    add_array(graph, .type = TB_U8, .length = 7);
    add_array(graph, .type = TB_F32, .length = 3, .header = true);
    struct tb_plan *plan = new_plan(graph, .checking = true);
    for (int64_t taken = 0; taken < 2; taken++) {
        unsigned char bytes[7] = {0};
        float floats[3] = {0};
        assert_ok(tb_device_array_peek(tb_plan_device_array(plan, 0), 0, 7, bytes, &error));
        assert_ok(tb_device_array_peek(tb_plan_device_array(plan, 1), 0, 3, floats, &error));
        assert_memory_equal(bytes, "\xA5\xA5\xA5\xA5\xA5\xA5\xA5", 7);
        assert_true(isnan(floats[0]) && isnan(floats[2]));
        assert_int_equal(tb_plan_counters(plan)->allocations, 2 * taken);
        assert_executes(plan);
    }
    assert_int_equal(tb_plan_counters(plan)->bytes_up + tb_plan_counters(plan)->bytes_down, 0);
}

static enum tb_status poke(struct tb_plan *plan, int64_t at)
{
    assert_ok(tb_plan_set_arg(plan, 0, 1, I64(at), &error));
    return tb_plan_execute(plan, NULL, &error);
}

static void a_guard_zone_follows_the_length(void **state UNUSED)
{
    struct tb_graph *graph =
        one_task(new_line(TB_I32, 10, 1, 0), "poke", .shape.global = {1}, ARGS(ARRAY(0), I64(0), I32(0)));
    struct tb_plan *plan = new_plan(graph, .checking = true);
    assert_refused(poke(plan, 10), TB_WRONG_RESULT, "past the end of array \"x\": at index 10, and its length is 10");
    assert_ok(poke(plan, 9));
    assert_refused(poke(plan, 10 + 1023), TB_WRONG_RESULT, "at index 1033");
    assert_ok(tb_device_array_resize(tb_plan_device_array(plan, 0), 11, &error));
    assert_ok(poke(plan, 10));
    assert_ok(tb_device_array_resize(tb_plan_device_array(plan, 0), 5, &error));
    assert_refused(poke(plan, 5), TB_WRONG_RESULT, "at index 5, and its length is 5");
    tb_plan_stop_checking(plan);
    assert_ok(poke(plan, 5));
    expect_device_line(tb_plan_device_array(plan, 0), 0, 5, 1, 0);
}

static void copying_one_guard_zone_over_another_shows(void **state UNUSED)
{
    struct tb_graph *graph = graph_of(new_line(TB_I32, 10, 1, 0));
    add_array(graph, .type = TB_I32, .length = 10);
    add_task(graph, .kernel = "carry", .code = code, .shape.global = {1}, ARGS(ARRAY(0), ARRAY(1), I64(10)));
    assert_refused(tb_plan_execute(new_plan(graph, .checking = true), NULL, &error), TB_WRONG_RESULT, "array \"x\"");
}

/* Few pages are touched, so this is cheap even on a CPU. */
static void offsets_past_4_gib_do_not_wrap(void **state UNUSED)
{
    const int64_t far = INT64_C(1) << 30;
    struct tb_graph *graph = new_graph();
    add_array(graph, .type = TB_I32, .length = far + 8);
    add_task(graph, .kernel = "poke", .code = code, .shape.global = {1}, ARGS(ARRAY(0), I64(far + 7), I32(-7)));
    struct tb_plan *plan = new_plan_with(graph, NULL);
    struct tb_device_array *x = tb_plan_device_array(plan, 0);
    if (tb_device_describe(device)->max_alloc_bytes < 4 * (far + 8)) {
        printf("# this device cannot allocate 4 GiB, so only its refusal is tested\n");
        assert_refused(tb_plan_execute(plan, NULL, &error), TB_NO_MEMORY, "largest allocation");
        return;
    }
    struct tb_array *host = new_line(TB_I32, 8, 1, 100);
    const struct tb_range at_the_end = {.offset = far, .has_host_offset = true};
    assert_ok(tb_device_array_upload(x, host, NULL, &error));
    write_line(host, -1, 0);
    set_element(host, 7, 0);
    assert_ok(tb_device_array_upload(x, host, &at_the_end, &error));
    assert_executes(plan);
    write_line(host, 0, 1);
    assert_ok(tb_device_array_download(x, host, &at_the_end, &error));
    expect_line(host, 0, 8, -1, 0);
    expect_device_line(x, 0, 8, 1, 100);
    assert_int_equal(tb_plan_counters(plan)->device_bytes, 4 * (far + 8));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_of_every_width_arrive),
        cmocka_unit_test(arguments_are_checked_against_the_signature),
        cmocka_unit_test(an_array_of_the_wrong_precision_is_refused),
        cmocka_unit_test(arguments_and_shapes_change_between_executions),
        cmocka_unit_test(structs_and_offsets_are_copied_and_change),
        cmocka_unit_test(a_build_follows_defines_and_flags),
        cmocka_unit_test(a_built_in_kernel_needs_no_source),
        cmocka_unit_test(a_backend_takes_only_its_own_kinds_of_file),
        cmocka_unit_test(a_failed_build_says_where),
        cmocka_unit_test(exactly_the_range_runs_in_groups_of_many),
        cmocka_unit_test(a_local_size_rounds_the_range_up),
        cmocka_unit_test(a_kernel_that_uses_its_groups_gets_no_idle_items),
        cmocka_unit_test(a_header_gives_the_current_length),
        cmocka_unit_test(checking_poisons_new_memory),
        cmocka_unit_test(a_guard_zone_follows_the_length),
        cmocka_unit_test(copying_one_guard_zone_over_another_shows),
        cmocka_unit_test(offsets_past_4_gib_do_not_wrap),
    };
    return run_on_devices(tests, TB_COUNT(tests), argc, argv);
}
