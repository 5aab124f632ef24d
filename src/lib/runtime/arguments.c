/* A task's arguments: what each kind holds, checking them against the kernel, and handing them to a backend. */
#include "lib/runtime/task.h"

#include "base/type.h"

#include <math.h>
#include <string.h>

enum { POINTER_BYTES = 8, MAX_VALUE_BYTES = 4096, MAX_NESTING = 16, CUDA_VECTOR_ALIGNMENT_BYTES = 16 };

/* ---- Kinds ---- */

static const struct kind {
    const char *noun;
    enum tb_param_kind param; /* What takes it. */
    bool is_member;           /* A struct may hold it. */
} kinds[] = {
    [TB_ARG_ARRAY] = {"an array", TB_PARAM_POINTER, true},     [TB_ARG_SCALAR] = {"a scalar", TB_PARAM_VALUE, true},
    [TB_ARG_LOCAL] = {"local memory", TB_PARAM_LOCAL, false},  [TB_ARG_NUMBER] = {"a number", TB_PARAM_VALUE, true},
    [TB_ARG_NULL] = {"null", TB_PARAM_POINTER, true},          [TB_ARG_OFFSET] = {"an array", TB_PARAM_POINTER, true},
    [TB_ARG_VECTOR] = {"a vector", TB_PARAM_VALUE, true},      [TB_ARG_STRUCT] = {"a struct", TB_PARAM_VALUE, true},
    [TB_ARG_SAMPLER] = {"a sampler", TB_PARAM_SAMPLER, false}, [TB_ARG_STREAM] = {"a stream", TB_PARAM_STREAM, false},
};

/* A number too large for `type` becomes one that tb_arg_check refuses. */
static struct tb_arg make_pair(enum tb_arg_kind kind, size_t number, uint64_t payload)
{
    return (struct tb_arg){kind, (enum tb_type)TB_MIN(number, INT32_MAX), payload};
}

struct tb_arg tb_arg_array(size_t array)
{
    return (struct tb_arg){.kind = TB_ARG_ARRAY, .payload = array};
}

struct tb_arg tb_arg_offset(size_t array, int64_t offset)
{
    return make_pair(TB_ARG_OFFSET, array, (uint64_t)offset);
}

struct tb_arg tb_arg_null(void)
{
    return (struct tb_arg){.kind = TB_ARG_NULL};
}

struct tb_arg tb_arg_stream(void)
{
    return (struct tb_arg){.kind = TB_ARG_STREAM};
}

struct tb_arg tb_arg_scalar(enum tb_type type, const void *value)
{
    struct tb_arg arg = {.kind = TB_ARG_SCALAR, .type = type};
    memcpy(&arg.payload, value, tb_type_size_bytes(type));
    return arg;
}

struct tb_arg tb_arg_number(double value)
{
    struct tb_arg arg = tb_arg_scalar(TB_F64, &value);
    arg.kind = TB_ARG_NUMBER;
    return arg;
}

struct tb_arg tb_arg_vector(const struct tb_arg *lanes, size_t width)
{
    return make_pair(TB_ARG_VECTOR, width, (uintptr_t)lanes);
}

struct tb_arg tb_arg_struct(const struct tb_arg *members, size_t member_count)
{
    return make_pair(TB_ARG_STRUCT, member_count, (uintptr_t)members);
}

struct tb_arg tb_arg_local(int64_t size_bytes)
{
    return (struct tb_arg){.kind = TB_ARG_LOCAL, .payload = (uint64_t)size_bytes};
}

struct tb_arg tb_arg_sampler(enum tb_filtering filter, enum tb_addressing addressing, bool normalized)
{
    const bool valid = (unsigned)filter <= TB_FILTER_LINEAR && (unsigned)addressing <= TB_ADDRESS_MIRRORED_REPEAT;
    const size_t code = (filter == TB_FILTER_LINEAR ? TB_SAMPLER_LINEAR : TB_SAMPLER_NEAREST) + 2 * (size_t)addressing;
    return make_pair(TB_ARG_SAMPLER, valid ? code + normalized : SIZE_MAX, 0);
}

bool tb_arg_takes(struct tb_arg arg, size_t array)
{
    for (size_t i = 0; i < tb_arg_member_count(arg); i++)
        if (tb_arg_takes(tb_arg_members(arg)[i], array))
            return true;
    return tb_arg_array_of(arg) == array;
}

bool tb_argument_is_parameter(struct tb_arg arg, enum tb_language language)
{
    return (arg.kind != TB_ARG_LOCAL && arg.kind != TB_ARG_SAMPLER) || language == TB_LANGUAGE_OPENCL_C ||
           language == TB_LANGUAGE_SPIRV;
}

struct tb_arg *tb_args_copy(struct tb_arena *arena, const struct tb_arg *args, size_t count)
{
    struct tb_arg *copies = tb_arena_alloc(arena, count, sizeof *copies);
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = args[i];
        if (tb_arg_member_count(args[i]) == 0)
            continue;
        copies[i].payload = (uintptr_t)tb_args_copy(arena, tb_arg_members(args[i]), tb_arg_member_count(args[i]));
        if (!copies[i].payload)
            return NULL;
    }
    return copies;
}

static enum tb_status check_vector(struct tb_arg vector, struct tb_error *error)
{
    const size_t width = tb_arg_member_count(vector);
    const struct tb_arg *lanes = tb_arg_members(vector);
    if (width < 2 || (width > 4 && width != 8 && width != 16))
        return tb_error_set(error, TB_INVALID, "a vector has 2, 3, 4, 8 or 16 values, not %zu", width);
    for (size_t i = 0; i < width; i++)
        if (lanes[i].kind != TB_ARG_SCALAR || lanes[i].type != lanes->type)
            return tb_error_set(error, TB_INVALID, "a vector's values must be scalars of one type");
    return tb_length_check(lanes->type, 1, error);
}

static enum tb_status check_sampler(unsigned code, struct tb_error *error)
{
    if (code >= TB_SAMPLER_CODES || tb_sampler_addressing(code) > TB_ADDRESS_MIRRORED_REPEAT)
        return tb_error_set(error, TB_INVALID, "a sampler's filter or addressing is not one of the enum's");
    if (tb_sampler_addressing(code) >= TB_ADDRESS_REPEAT && !(code & TB_SAMPLER_NORMALIZED))
        return tb_error_set(error, TB_INVALID, "a sampler that repeats must be normalized");
    return TB_OK;
}

enum tb_status tb_arg_check(struct tb_arg arg, size_t array_count, int depth, struct tb_error *error)
{
    if ((size_t)arg.kind >= TB_COUNT(kinds))
        return tb_error_set(error, TB_INVALID, "%d is not a kind of argument", (int)arg.kind);
    if (depth > 0 && !kinds[arg.kind].is_member)
        return tb_error_set(error, TB_INVALID, "a struct cannot hold %s", kinds[arg.kind].noun);
    if ((arg.kind == TB_ARG_ARRAY || arg.kind == TB_ARG_OFFSET) && tb_arg_array_of(arg) >= array_count)
        return tb_error_set(error, TB_INVALID, "the graph has no array %zu", tb_arg_array_of(arg));
    if (arg.kind == TB_ARG_LOCAL && arg.payload > TB_MAX_ARRAY_BYTES)
        return tb_error_set(error, TB_RANGE, "%" PRId64 " bytes are no size for local memory", (int64_t)arg.payload);
    if (arg.kind == TB_ARG_SCALAR)
        return tb_length_check(arg.type, 1, error);
    if (arg.kind == TB_ARG_VECTOR)
        return check_vector(arg, error);
    if (arg.kind == TB_ARG_SAMPLER)
        return check_sampler((unsigned)arg.type, error);

    const size_t count = tb_arg_member_count(arg);
    if (arg.kind == TB_ARG_STRUCT && (count == 0 || count > MAX_VALUE_BYTES || depth == MAX_NESTING))
        return tb_error_set(error, TB_INVALID, "a struct has 1 to %d members, and is nested at most %d deep",
                            MAX_VALUE_BYTES, MAX_NESTING);
    for (size_t i = 0; i < count; i++) {
        const enum tb_status status = tb_arg_check(tb_arg_members(arg)[i], array_count, depth + 1, error);
        if (status != TB_OK)
            return tb_error_within(error, status, "member %zu", i + 1);
    }
    return TB_OK;
}

/* Turns a number into a scalar of `type`. An integer must hold it exactly. */
static enum tb_status give_type(struct tb_arg *number, enum tb_type type, struct tb_error *error)
{
    double value;
    memcpy(&value, &number->payload, sizeof value);
    const int bits = type == TB_BOOL ? 1 : 8 * (int)tb_type_size_bytes(type);
    const double low = tb_type_is_signed(type) ? -ldexp(1, bits - 1) : 0;
    if (!tb_type_is_float(type) && !(value == floor(value) && value >= low && value < low + ldexp(1, bits)))
        return tb_error_set(error, TB_RANGE, "%s cannot hold %.17g", tb_type_name(type), value);
    uint64_t element = 0;
    if (type == TB_F64)
        element = number->payload;
    else if (type == TB_F32)
        memcpy(&element, &(float){(float)value}, sizeof(float));
    else if (tb_type_is_narrow(type))
        element = tb_narrow_from_double(type, value);
    else
        element = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    *number = tb_arg_scalar(type, &element);
    return TB_OK;
}

/* ---- Layout ---- */

/* An argument as the kernel sees it. The fields of a vector or a struct are its scalars and pointers, however deep they
 * are nested. */
struct tb_arg_layout {
    struct field {
        struct tb_arg *arg;
        size_t offset_bytes;
    } * fields;
    size_t field_count;
    unsigned char *bytes;
    size_t size_bytes;
    bool is_surface; /* An image's. */
};

static size_t field_bytes(struct tb_arg arg)
{
    return kinds[arg.kind].param == TB_PARAM_VALUE ? tb_type_size_bytes(arg.type) : POINTER_BYTES;
}

static size_t count_fields(struct tb_arg arg)
{
    size_t count = 0;
    for (size_t i = 0; i < tb_arg_member_count(arg); i++)
        count += count_fields(tb_arg_members(arg)[i]);
    return TB_MAX(count, 1);
}

/* OpenCL C aligns a vector to its size, with three lanes as four. CUDA does that only for two and four, and only up to
 * a limit: its float3 is three floats. */
static size_t alignment_of(struct tb_arg arg, bool native)
{
    const size_t count = tb_arg_member_count(arg);
    size_t bytes = count ? 1 : field_bytes(arg);
    for (size_t i = 0; i < count; i++) {
        const size_t member_bytes = alignment_of(tb_arg_members(arg)[i], native);
        bytes = TB_MAX(bytes, member_bytes);
    }
    if (arg.kind != TB_ARG_VECTOR)
        return bytes;
    if (native)
        return count == 2 || count == 4 ? TB_MIN(bytes * count, CUDA_VECTOR_ALIGNMENT_BYTES) : bytes;
    return bytes * (count == 3 ? 4 : count);
}

/* Appends it by C's rules. */
static void place(struct tb_arg_layout *layout, struct tb_arg *arg, bool native)
{
    const int64_t alignment_bytes = (int64_t)alignment_of(*arg, native);
    layout->size_bytes = (size_t)tb_round_up((int64_t)layout->size_bytes, alignment_bytes);
    if (tb_arg_member_count(*arg) == 0) {
        layout->fields[layout->field_count++] = (struct field){arg, layout->size_bytes};
        layout->size_bytes += field_bytes(*arg);
    }
    for (size_t i = 0; i < tb_arg_member_count(*arg); i++)
        place(layout, &tb_arg_members(*arg)[i], native);
    layout->size_bytes = (size_t)tb_round_up((int64_t)layout->size_bytes, alignment_bytes);
}

/* ---- Matching ---- */

static const struct tb_param unknown_param = {.kind = TB_PARAM_UNKNOWN, .width = 1};

static const char *describe_arg(struct tb_arg arg)
{
    return arg.kind == TB_ARG_SCALAR ? tb_type_name(arg.type) : kinds[arg.kind].noun;
}

static const char *describe_param(const struct tb_param *param)
{
    if (param->kind == TB_PARAM_STREAM)
        return "a stream";
    if (param->kind == TB_PARAM_POINTER || param->kind == TB_PARAM_LOCAL)
        return param->kind == TB_PARAM_POINTER ? "an array" : "local memory";
    if (param->kind == TB_PARAM_VALUE && param->typed && param->width == 1)
        return tb_type_name(param->type);
    return param->spelling ? param->spelling : "a value";
}

/* Ends a message that has said what the argument is. */
static enum tb_status refuse_for(const struct tb_param *param, struct tb_error *error)
{
    return tb_error_set(error, TB_INVALID, "%s, but the kernel takes %s%s%s", error ? error->message : "",
                        describe_param(param), param->name ? " as " : "", param->name ? param->name : "");
}

static bool type_suits(const struct tb_param *param, enum tb_type type)
{
    if (param->sign_lost && !tb_type_is_float(tb_type_storage(type)) && !tb_type_is_float(param->type))
        return tb_type_size_bytes(type) == tb_type_size_bytes(param->type);
    return type == param->type || tb_type_storage(type) == param->type;
}

static bool suits(const struct tb_param *param, struct tb_arg arg)
{
    if (param->kind == TB_PARAM_STREAM && arg.kind == TB_ARG_NULL)
        return true;
    if (param->kind != kinds[arg.kind].param)
        return param->kind == TB_PARAM_UNKNOWN;
    if (param->kind != TB_PARAM_VALUE || !param->typed)
        return true;
    if (arg.kind == TB_ARG_VECTOR)
        return (size_t)param->width == tb_arg_member_count(arg) && type_suits(param, tb_arg_members(arg)->type);
    return param->width == 1 &&
           (arg.kind == TB_ARG_NUMBER || (arg.kind == TB_ARG_SCALAR && type_suits(param, arg.type)));
}

static enum tb_status match_kind(struct tb_arg *arg, const struct tb_param *param, struct tb_error *error)
{
    if (!suits(param, *arg) || (arg->kind == TB_ARG_NUMBER && param->field_count > 0)) {
        if (arg->kind == TB_ARG_VECTOR)
            tb_error_write(error, "it is a vector of %zu %s", tb_arg_member_count(*arg),
                           tb_type_name(tb_arg_members(*arg)->type));
        else
            tb_error_write(error, "it is %s", describe_arg(*arg));
        return refuse_for(param, error);
    }
    if (arg->kind != TB_ARG_NUMBER)
        return TB_OK;
    if (!param->typed)
        return tb_error_set(error, TB_INVALID,
                            "no signature gives this number a type, so it needs one, as in {\"i32\": ...}");
    return give_type(arg, param->type, error);
}

/* NULL if it is no image. */
static const struct tb_device_array *image_of(const struct tb_task *task, struct tb_arg arg)
{
    const size_t array = tb_arg_array_of(arg);
    return array != TB_NO_ARRAY && task->pool->arrays[array].image ? &task->pool->arrays[array] : NULL;
}

static bool image_suits(const struct tb_task *task, const struct tb_param *param, bool has_depth)
{
    if (param->kind == TB_PARAM_IMAGE)
        return tb_task_is_native_cuda(task) || strcmp(param->spelling, has_depth ? "image3d_t" : "image2d_t") == 0;
    /* To C++, a texture or surface object is only a number. */
    if (param->kind == TB_PARAM_VALUE)
        return tb_task_is_native_cuda(task) && param->typed && param->width == 1 && type_suits(param, TB_U64);
    return param->kind == TB_PARAM_UNKNOWN;
}

static enum tb_status match_image(struct tb_task *task, size_t position, const struct tb_param *param,
                                  struct tb_error *error)
{
    const size_t array = tb_arg_array_of(task->args[position]);
    const bool has_depth = task->pool->arrays[array].image->size[2] > 0;
    if (task->args[position].kind == TB_ARG_OFFSET)
        return tb_error_set(error, TB_INVALID, "an image takes no offset");
    if (!image_suits(task, param, has_depth)) {
        tb_error_write(error, "it is a %d-D image", has_depth ? 3 : 2);
        return refuse_for(param, error);
    }
    /* Where the kernel does not tell, an image that is not sampled and starts empty is taken for an output. */
    const bool sampled =
        position + 1 < task->spec->options.arg_count && task->args[position + 1].kind == TB_ARG_SAMPLER;
    task->layouts[position].is_surface =
        param->kind == TB_PARAM_IMAGE ? !param->read_only : !sampled && task->pool->arrays[array].starts_empty;
    return TB_OK;
}

static enum tb_status match_sampler(struct tb_task *task, size_t position, struct tb_error *error)
{
    const struct tb_queues *queues = &task->pool->queues;
    const unsigned code = (unsigned)task->args[position].type;
    if (tb_task_is_native_cuda(task) && (position == 0 || !image_of(task, task->args[position - 1])))
        return tb_error_set(error, TB_INVALID, "for a CUDA kernel, a sampler follows the image that it reads");
    if (!queues->backend->memory->sampler_create || task->pool->samplers[code])
        return TB_OK;
    if (!queues->backend->memory->has_images(queues->device->context))
        return tb_error_set(error, TB_UNSUPPORTED, "the device has no images");
    return queues->backend->memory->sampler_create(queues->device->context, code, &task->pool->samplers[code], error);
}

/* Kernels often read an array as integers, as vectors or past a header, so only the wrong precision is refused. */
static enum tb_status match_precision(const struct tb_task *task, struct tb_arg arg, const struct tb_param *param,
                                      struct tb_error *error)
{
    if (tb_arg_array_of(arg) == TB_NO_ARRAY || param->kind != TB_PARAM_POINTER || !param->typed || param->width != 1)
        return TB_OK;
    const struct tb_device_array *array = &task->pool->arrays[tb_arg_array_of(arg)];
    const bool mixed =
        (array->type == TB_F32 && param->type == TB_F64) || (array->type == TB_F64 && param->type == TB_F32);
    if (!mixed || array->header)
        return TB_OK;
    return tb_error_set(error, TB_INVALID, "array \"%s\" is of %s, but the kernel takes an array of %s", array->name,
                        tb_type_name(array->type), tb_type_name(param->type));
}

static enum tb_status match_field(const struct tb_task *task, struct tb_arg *arg, const struct tb_param *param,
                                  struct tb_error *error)
{
    if (image_of(task, *arg))
        return tb_error_set(error, TB_INVALID, "a struct cannot hold an image");
    const enum tb_status status = match_kind(arg, param, error);
    const size_t array = tb_arg_array_of(*arg);
    if (status != TB_OK || array == TB_NO_ARRAY)
        return status;
    if (!(task->pool->queues.backend->languages & 1U << TB_LANGUAGE_CUDA))
        return tb_error_set(error, TB_INVALID, "only on CUDA can a struct hold an array");
    if (task->pool->arrays[array].split)
        return tb_error_set(error, TB_INVALID, "a struct cannot hold an array that is split into batches");
    return TB_OK;
}

/* Where the signature has the struct's fields, their places count: the source may pack or align them. */
static enum tb_status match_fields(const struct tb_task *task, struct tb_arg_layout *layout,
                                   const struct tb_param *param, struct tb_error *error)
{
    if (param->field_count > 0 && param->field_count != layout->field_count)
        return tb_error_set(error, TB_INVALID,
                            "it has %zu bytes in %zu value%s, but the size of the kernel's %s is %zu bytes in %zu",
                            layout->size_bytes, layout->field_count, tb_plural(layout->field_count),
                            describe_param(param), param->size_bytes, param->field_count);
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct tb_param *field = param->field_count > 0 ? &param->fields[i] : &unknown_param;
        const enum tb_status status = match_field(task, layout->fields[i].arg, field, error);
        if (status != TB_OK)
            return tb_error_within(error, status, "value %zu of the struct", i + 1);
        if (param->field_count > 0)
            layout->fields[i].offset_bytes = field->offset_bytes;
    }
    if (param->field_count > 0)
        layout->size_bytes = param->size_bytes;
    return TB_OK;
}

static enum tb_status lay_out(struct tb_task *task, size_t position, const struct tb_param *param,
                              struct tb_error *error)
{
    struct tb_arg *arg = &task->args[position];
    struct tb_arg_layout *layout = &task->layouts[position];
    *layout =
        (struct tb_arg_layout){.fields = tb_arena_alloc(&task->arena, count_fields(*arg), sizeof *layout->fields)};
    if (!layout->fields)
        return tb_error_no_memory(error);
    place(layout, arg, tb_task_is_native_cuda(task));
    const enum tb_status status = arg->kind == TB_ARG_STRUCT ? match_fields(task, layout, param, error) : TB_OK;
    if (status != TB_OK)
        return status;
    if (layout->size_bytes > MAX_VALUE_BYTES)
        return tb_error_set(error, TB_INVALID, "its %zu bytes are past the limit of %d", layout->size_bytes,
                            MAX_VALUE_BYTES);
    layout->bytes = tb_arena_alloc(&task->arena, layout->size_bytes, 1);
    return layout->bytes ? TB_OK : tb_error_no_memory(error);
}

static size_t passed_bytes(const struct tb_task *task, size_t position)
{
    const struct tb_arg_layout *layout = &task->layouts[position];
    return layout->bytes ? layout->size_bytes : field_bytes(task->args[position]);
}

/* `driver_bytes` is 0 if the driver does not say, and then it may take any size without a word. */
static enum tb_status match_size(const struct tb_task *task, size_t position, const struct tb_param *param,
                                 size_t driver_bytes, struct tb_error *error)
{
    const struct tb_arg arg = task->args[position];
    const size_t wanted_bytes = driver_bytes ? driver_bytes : param->size_bytes;
    if (!wanted_bytes && param->kind == TB_PARAM_VALUE && !param->typed && arg.kind == TB_ARG_STRUCT &&
        task->file->language == TB_LANGUAGE_OPENCL_C)
        return tb_error_set(error, TB_UNSUPPORTED, "neither the source nor the driver tells the size of %s",
                            describe_param(param));
    /* The translation passes these in ways of its own. */
    const bool any_size = arg.kind == TB_ARG_LOCAL || arg.kind == TB_ARG_SAMPLER ||
                          (image_of(task, arg) && !tb_task_is_native_cuda(task));
    if (any_size || !wanted_bytes || wanted_bytes == passed_bytes(task, position))
        return TB_OK;
    return tb_error_set(error, TB_INVALID, "it is %s, of %zu bytes, but the kernel takes %zu", describe_arg(arg),
                        passed_bytes(task, position), wanted_bytes);
}

static enum tb_status match_one(struct tb_task *task, size_t position, const struct tb_param *param,
                                struct tb_error *error)
{
    struct tb_arg *arg = &task->args[position];
    if (image_of(task, *arg))
        return match_image(task, position, param, error);
    const enum tb_status status = match_kind(arg, param, error);
    if (status != TB_OK)
        return status;
    if (arg->kind == TB_ARG_SAMPLER)
        return match_sampler(task, position, error);
    if (arg->kind == TB_ARG_OFFSET && task->pool->arrays[tb_arg_array_of(*arg)].split)
        return tb_error_set(error, TB_INVALID, "an array that is split into batches takes no offset; mark it whole");
    return tb_arg_member_count(*arg) > 0 ? lay_out(task, position, param, error)
                                         : match_precision(task, *arg, param, error);
}

static enum tb_status match_count(const struct tb_task *task, const struct tb_kernel_info *info, struct tb_error *error)
{
    size_t given = 0;
    for (size_t i = 0; i < task->spec->options.arg_count; i++)
        given += tb_argument_is_parameter(task->args[i], task->file->language);
    size_t taken = info && info->arg_count >= 0 ? (size_t)info->arg_count : given;
    if (task->signature)
        taken = task->signature->param_count;
    if (given == taken)
        return TB_OK;
    return tb_error_set(error, TB_INVALID, "the kernel takes %zu argument%s, not %zu", taken, tb_plural(taken), given);
}

enum tb_status tb_task_match_args(struct tb_task *task, const struct tb_kernel_info *info, struct tb_error *error)
{
    const size_t count = task->spec->options.arg_count;
    task->layouts = tb_arena_alloc(&task->arena, count, sizeof *task->layouts);
    enum tb_status status = task->layouts ? match_count(task, info, error) : tb_error_no_memory(error);
    for (size_t i = 0, position = 0; status == TB_OK && i < count; i++) {
        const bool is_parameter = tb_argument_is_parameter(task->args[i], task->file->language);
        const struct tb_param *param =
            is_parameter && task->signature ? &task->signature->params[position] : &unknown_param;
        status = match_one(task, i, param, error);
        if (status == TB_OK && info)
            status = match_size(task, i, param, info->arg_bytes[position], error);
        if (status != TB_OK)
            return tb_error_within(error, status, "argument %zu", i + 1);
        position += is_parameter;
    }
    return status;
}

int64_t tb_task_value_bytes(const struct tb_task *task)
{
    size_t total_bytes = 0;
    for (size_t i = 0; i < task->spec->options.arg_count; i++)
        total_bytes += kinds[task->args[i].kind].param == TB_PARAM_VALUE ? passed_bytes(task, i) : 0;
    return (int64_t)total_bytes;
}

/* ---- Changing ---- */

#define ONLY_VALUES "only a scalar's value, a size or an offset can change, not what an argument is"

/* Gives `old` the values of `next`, and sets `*changed` if they differ. With NULL for that, only tells if it can. */
static enum tb_status assign(struct tb_arg *old, struct tb_arg next, bool *changed, struct tb_error *error)
{
    enum tb_status status =
        next.kind == TB_ARG_NUMBER && old->kind == TB_ARG_SCALAR ? give_type(&next, old->type, error) : TB_OK;
    if (status != TB_OK)
        return status;
    if (next.kind != old->kind || next.type != old->type || tb_arg_array_of(next) != tb_arg_array_of(*old))
        return tb_error_set(error, TB_INVALID, ONLY_VALUES);
    for (size_t i = 0; status == TB_OK && i < tb_arg_member_count(next); i++)
        status = assign(&tb_arg_members(*old)[i], tb_arg_members(next)[i], changed, error);
    if (changed && tb_arg_member_count(next) == 0) {
        *changed |= next.payload != old->payload;
        *old = next;
    }
    return status;
}

enum tb_status tb_task_set_arg(struct tb_task *task, size_t position, struct tb_arg arg, struct tb_error *error)
{
    if (arg.kind == TB_ARG_ARRAY)
        return tb_error_set(error, TB_INVALID, ONLY_VALUES);
    bool changed = false;
    enum tb_status status = tb_arg_check(arg, task->pool->array_count, 0, error);
    if (status == TB_OK)
        status = assign(&task->args[position], arg, NULL, error);
    if (status == TB_OK)
        status = assign(&task->args[position], arg, &changed, error);
    task->pool->version += changed;
    return status == TB_OK ? status : tb_error_within(error, status, "argument %zu", position + 1);
}

static enum tb_status check_offset(const struct tb_pool *pool, struct tb_arg arg, struct tb_error *error)
{
    enum tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && i < tb_arg_member_count(arg); i++)
        status = check_offset(pool, tb_arg_members(arg)[i], error);
    const struct tb_device_array *array = arg.kind == TB_ARG_OFFSET ? &pool->arrays[tb_arg_array_of(arg)] : NULL;
    if (!array || arg.payload <= (uint64_t)array->length)
        return status;
    return tb_error_set(error, TB_RANGE, "offset %" PRId64 " is outside array \"%s\", whose length is %" PRId64,
                        (int64_t)arg.payload, array->name, array->length);
}

enum tb_status tb_task_check_offsets(const struct tb_task *task, struct tb_error *error)
{
    for (size_t i = 0; i < task->spec->options.arg_count; i++) {
        const enum tb_status status = check_offset(task->pool, task->args[i], error);
        if (status != TB_OK)
            return tb_error_within(error, status, "argument %zu", i + 1);
    }
    return TB_OK;
}

/* ---- Lowering ---- */

/* How far a pointer into an array is from the start of the buffer that kernels get. */
static int64_t distance_bytes(const struct tb_pool *pool, struct tb_arg arg)
{
    const struct tb_device_array *array = &pool->arrays[tb_arg_array_of(arg)];
    return arg.kind == TB_ARG_OFFSET ? array->lead_bytes + (int64_t)arg.payload * array->element_bytes : 0;
}

/* A scalar's or a pointer's, from the first byte on. */
static uint64_t bits_of(const struct tb_pool *pool, struct tb_arg arg)
{
    if (tb_arg_array_of(arg) == TB_NO_ARRAY)
        return arg.payload;
    const struct tb_buffer *buffer = pool->arrays[tb_arg_array_of(arg)].memory[0].view;
    return pool->queues.backend->memory->buffer_address(buffer) + (uint64_t)distance_bytes(pool, arg);
}

bool tb_task_shifts(const struct tb_task *task, size_t position)
{
    const struct tb_arg arg = task->args[position];
    /* A sub-buffer would do only for aligned offsets. */
    if (arg.kind == TB_ARG_OFFSET)
        return !task->pool->queues.backend->memory->buffer_address;
    return arg.kind == TB_ARG_ARRAY && task->pool->arrays[arg.payload].split;
}

int64_t tb_task_shift_bytes(const struct tb_task *task, size_t position, const int64_t *origins)
{
    const struct tb_arg arg = task->args[position];
    if (arg.kind == TB_ARG_OFFSET)
        return -distance_bytes(task->pool, arg);
    const struct tb_device_array *array = &task->pool->arrays[arg.payload];
    return origins[arg.payload] * array->element_bytes - array->lead_bytes;
}

struct tb_kernel_arg tb_task_lower_arg(const struct tb_task *task, size_t position, int queue_index)
{
    const struct tb_arg arg = task->args[position];
    const struct tb_arg_layout *layout = &task->layouts[position];
    if (tb_arg_member_count(arg) > 0) {
        for (const struct field *field = layout->fields; field < layout->fields + layout->field_count; field++) {
            const uint64_t bits = bits_of(task->pool, *field->arg);
            memcpy(layout->bytes + field->offset_bytes, &bits, field_bytes(*field->arg));
        }
        return (struct tb_kernel_arg){TB_ARG_STRUCT, .bytes = layout->bytes, .size_bytes = layout->size_bytes};
    }
    if (arg.kind == TB_ARG_NULL || arg.kind == TB_ARG_STREAM)
        return (struct tb_kernel_arg){.kind = arg.kind, .size_bytes = POINTER_BYTES};
    if (arg.kind == TB_ARG_SAMPLER)
        return (struct tb_kernel_arg){TB_ARG_SAMPLER, .sampler = task->pool->samplers[arg.type], .value = arg.type,
                                      .size_bytes = POINTER_BYTES};
    if (image_of(task, arg))
        return (struct tb_kernel_arg){TB_ARG_ARRAY, .image = image_of(task, arg)->staged.image,
                                      .is_surface = layout->is_surface, .size_bytes = POINTER_BYTES};
    /* OpenCL refuses a size of 0. */
    if (arg.kind == TB_ARG_LOCAL)
        return (struct tb_kernel_arg){TB_ARG_LOCAL, .size_bytes = TB_MAX(arg.payload, sizeof(uint32_t))};
    if (arg.kind != TB_ARG_ARRAY && !tb_task_shifts(task, position))
        return (struct tb_kernel_arg){TB_ARG_SCALAR, .value = bits_of(task->pool, arg), .size_bytes = field_bytes(arg)};
    const struct tb_device_array *array = &task->pool->arrays[tb_arg_array_of(arg)];
    return (struct tb_kernel_arg){TB_ARG_ARRAY, .buffer = array->memory[array->split ? queue_index : 0].view};
}
