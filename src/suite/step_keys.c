/* The keys of each kind of step. A kind's first key is its name. */
#include "suite/forms.h"

static const struct tb_word reason_words[] = {{"range", TB_RANGE}, {"memory_limit", TB_MEMORY_LIMIT}, {0}};

static const struct tb_form reason_form = {
    .summary = "range or memory_limit",
    .read = tb_read_word,
    .scalars = TB_KIND(STRING),
    .words = reason_words,
};

static const struct tb_form array_form = {
    .summary = "an array's name",
    .read = tb_read_array_name,
    .scalars = TB_KIND(STRING),
};

static const struct tb_form graph_form = {
    .summary = "a graph's name",
    .read = tb_read_graph_name,
    .scalars = TB_KIND(STRING),
};

static const struct tb_form free_form = {
    .summary = "true",
    .read = tb_read_free,
    .scalars = TB_FLAG_KINDS,
    .words = tb_flag_words,
};

static const struct tb_form variable_form = {.summary = "a name", .read = tb_read_variable, .scalars = TB_KIND(STRING)};

static const struct tb_form while_form = {
    .summary = "an expression",
    .read = tb_read_in_loop,
    .scalars = TB_EXPR_KINDS,
};

static const struct tb_form body_form = {.summary = "a list of steps", .read = tb_read_in_loop, .items = &tb_step_form};

static const struct tb_form path_form = {
    .summary = "a file's path",
    .read = tb_read_save_path,
    .scalars = TB_KIND(STRING),
};

#define STEP(member) offsetof(struct tb_step, member)

static const struct tb_key common_keys[] = {
    {"when", &tb_expr_form, STEP(when), .help = "Run the step only if this holds."},
    {"fails", &reason_form, STEP(fails), .help = "The step must be refused for this reason, and change nothing."},
    {"description", &tb_text_form, .help = "A note for people."},
    {0},
};

static const struct tb_key range_keys[] = {
    {"offset", &tb_expr_form, STEP(offset), .help = "The first element. Default: 0."},
    {"count", &tb_expr_form, STEP(count), .help = "How many elements. Default: all that remain."},
    {"end", &tb_expr_form, STEP(end), .help = "The element after the last, instead of `count`."},
    {0},
};

static const struct tb_key transfer_keys[] = {
    {"host_offset", &tb_expr_form, STEP(host_offset),
     .help = "Where the range starts in the host copy. Default: `offset`."},
    {0},
};

static const struct tb_form common_form = {.name = "any_step", .keys = common_keys};
static const struct tb_form range_form = {.name = "range", .keys = range_keys, .base = &common_form};
static const struct tb_form transfer_form = {.name = "transfer", .keys = transfer_keys, .base = &range_form};

static const struct tb_key execute_keys[] = {
    {"execute", &tb_expr_form, STEP(times), .help = "Run the graphs this many times."},
    {"graph", &graph_form, STEP(graph), .help = "Run this graph alone."},
    {0},
};

static const struct tb_key upload_keys[] = {
    {"upload", &array_form, STEP(array), .help = "Copy a range of this array to the device."},
    {0},
};

static const struct tb_key download_keys[] = {
    {"download", &array_form, STEP(array), .help = "Copy a range of this array to the host."},
    {0},
};

static const struct tb_key copy_keys[] = {
    {"copy", &array_form, STEP(array), .help = "Copy this array on the device, up to the shorter length."},
    {"to", &array_form, STEP(target), .required = true, .help = "The destination, of the same type."},
    {0},
};

static const struct tb_key fill_keys[] = {
    {"fill", &array_form, STEP(array), .help = "Overwrite this array's host copy."},
    {"with", &tb_contents_form, STEP(contents), .allows = TB_WHILE_RUNNING | TB_NEED_INDEX | TB_NEED_RANDOM,
     .required = true, .help = "The new contents, as for `init`."},
    {0},
};

static const struct tb_key resize_keys[] = {
    {"resize", &array_form, STEP(array),
     .help = "Set the device copy's length and keep its contents. Allocates only to pass the capacity, which then "
             "grows geometrically."},
    {"length", &tb_expr_form, STEP(length), .required = true, .help = "The new length."},
    {0},
};

static const struct tb_key realloc_keys[] = {
    {"realloc", &array_form, STEP(array),
     .help = "Move the device copy to a new allocation of exactly its new length."},
    {"length", &tb_expr_form, STEP(length), .required = true, .help = "The new length."},
    {"keep", &tb_flag_form, STEP(keep), .help = "Copy the elements that fit. Default: `true`."},
    {0},
};

static const struct tb_key reserve_keys[] = {
    {"reserve", &array_form, STEP(array), .help = "Make room in the device copy, without changing its length."},
    {"length", &tb_expr_form, STEP(length), .required = true, .help = "The least capacity."},
    {0},
};

static const struct tb_key shrink_keys[] = {
    {"shrink", &array_form, STEP(array), .help = "Cut the device copy's capacity to its length."},
    {0},
};

static const struct tb_key free_keys[] = {
    {"free", &free_form,
     .help = "Release the plan's device memory. Lengths, `first` uploads and batches' results are reset; host copies "
             "and counters are not."},
    {0},
};

static const struct tb_key for_keys[] = {
    {"for", &variable_form, STEP(variable), .help = "Loop, counting in this variable."},
    {"from", &tb_expr_form, STEP(from), .help = "Its first value. Default: 0."},
    {"to", &tb_expr_form, STEP(to), .required = true, .help = "The value after its last, evaluated once."},
    {"while", &while_form, .help = "Stop early when this no longer holds before a turn."},
    {"do", &body_form, .required = true, .help = "The steps of one turn."},
    {0},
};

static const struct tb_key expect_keys[] = {
    {"expect", &array_form, STEP(array),
     .help = "Check this array: its device copy if its `download` is `never`, else its host copy."},
    {"equals", &tb_contents_form, STEP(contents), .allows = TB_WHILE_RUNNING | TB_NEED_INDEX, .required = true,
     .help = "The right contents, as for `init`."},
    {"sample", &tb_expr_form, STEP(sample), .help = "Check only this many: both ends, and others chosen by the seed."},
    {"unordered", &tb_flag_form, STEP(unordered), .help = "Sort both sides before comparing."},
    {"abs", &tb_expr_form, STEP(abs), .help = "Absolute tolerance; adds to `rel`."},
    {"rel", &tb_expr_form, STEP(rel), .help = "Tolerance relative to each expected value."},
    {"ulp", &tb_expr_form, STEP(ulp), .help = "Tolerance in units in the last place."},
    {"l2", &tb_expr_form, STEP(l2), .help = "Tolerance on the norm of the errors, relative to the expected norm."},
    {0},
};

static const struct tb_key assert_keys[] = {
    {"assert", &tb_expr_form, STEP(condition), .help = "Check that this holds."},
    {0},
};

static const struct tb_key save_keys[] = {
    {"save", &array_form, STEP(array), .help = "Write this array to a file, from the copy that `expect` reads."},
    {"file", &path_form, STEP(path), .required = true, .help = "A `.npy` file, or any other for raw elements."},
    {0},
};

static const struct tb_form kinds[TB_STEP_KIND_COUNT] = {
    [TB_STEP_EXECUTE] = {"execute_step", .keys = execute_keys, .base = &common_form},
    [TB_STEP_UPLOAD] = {"upload_step", .keys = upload_keys, .base = &transfer_form},
    [TB_STEP_DOWNLOAD] = {"download_step", .keys = download_keys, .base = &transfer_form},
    [TB_STEP_COPY] = {"copy_step", .keys = copy_keys, .base = &common_form},
    [TB_STEP_FILL] = {"fill_step", .keys = fill_keys, .base = &common_form},
    [TB_STEP_RESIZE] = {"resize_step", .keys = resize_keys, .base = &common_form},
    [TB_STEP_REALLOC] = {"realloc_step", .keys = realloc_keys, .base = &common_form},
    [TB_STEP_RESERVE] = {"reserve_step", .keys = reserve_keys, .base = &common_form},
    [TB_STEP_SHRINK] = {"shrink_step", .keys = shrink_keys, .base = &common_form},
    [TB_STEP_FREE] = {"free_step", .keys = free_keys, .base = &common_form},
    [TB_STEP_FOR] = {"for_step", .keys = for_keys, .base = &common_form},
    [TB_STEP_EXPECT] = {"expect_step", .keys = expect_keys, .base = &range_form},
    [TB_STEP_ASSERT] = {"assert_step", .keys = assert_keys, .base = &common_form},
    [TB_STEP_SAVE] = {"save_step", .keys = save_keys, .base = &common_form},
};

const struct tb_form tb_step_form = {
    .name = "step",
    .summary = "an object such as {\"execute\": 1}",
    .read = tb_read_step,
    .choices = kinds,
    .choice_count = TB_COUNT(kinds),
    .noun = "step",
    .size_bytes = sizeof(struct tb_step),
};

const struct tb_form tb_steps_form = {.summary = "a list of steps", .items = &tb_step_form};

const char *tb_step_name(enum tb_step_kind kind)
{
    return kinds[kind].keys[0].name;
}
