#include "suite/forms.h"
#include "suite/names.h"

#include <string.h>

/* What a step needs of the array that it names. */
enum { DEVICE_COPY = 1, WRITABLE_HOST = 2, READABLE = 4 };

static const unsigned demands[TB_STEP_KIND_COUNT] = {
    [TB_STEP_UPLOAD] = DEVICE_COPY,  [TB_STEP_DOWNLOAD] = WRITABLE_HOST, [TB_STEP_COPY] = DEVICE_COPY,
    [TB_STEP_FILL] = WRITABLE_HOST,  [TB_STEP_RESIZE] = DEVICE_COPY,     [TB_STEP_REALLOC] = DEVICE_COPY,
    [TB_STEP_RESERVE] = DEVICE_COPY, [TB_STEP_SHRINK] = DEVICE_COPY,     [TB_STEP_EXPECT] = READABLE,
    [TB_STEP_SAVE] = READABLE,
};

/* Why a step of this kind cannot name the array, or NULL. */
static const char *obstacle(const struct tb_reader *reader, enum tb_step_kind kind, const struct tb_array_spec *array)
{
    bool split = tb_reader_is_split(reader, array);
    bool never = array->download == TB_DOWNLOAD_NEVER;
    if ((demands[kind] & DEVICE_COPY) && split)
        return "it is split into batches, so it has no whole device copy; add \"whole\": true to it";
    if ((demands[kind] & WRITABLE_HOST) && array->shared)
        return "it is shared between threads";
    if ((demands[kind] & READABLE) && split && never)
        return "it is split into batches and its download is \"never\", so no copy holds its results";
    if (kind == TB_STEP_DOWNLOAD && never)
        return "its download is \"never\"; give it \"download\": \"on_demand\"";
    return NULL;
}

static enum tb_status check_array(struct tb_reader *reader, const struct tb_step *step, size_t index,
                                  const struct tb_json_value *name)
{
    const struct tb_array_spec *array = &reader->draft.variant.arrays[index];
    const char *why = obstacle(reader, step->kind, array);
    if (!why)
        return TB_OK;
    return tb_reader_refuse(reader, name->place, "%s cannot take array \"%s\": %s", tb_step_name(step->kind),
                            array->name, why);
}

static enum tb_status check_copy(struct tb_reader *reader, const struct tb_step *step, const struct tb_json_value *json)
{
    const struct tb_array_spec *from = &reader->draft.variant.arrays[step->array];
    const struct tb_array_spec *to = &reader->draft.variant.arrays[step->target];
    struct tb_value from_type;
    struct tb_value to_type;
    if (tb_names_constant(reader, from->type, &from_type) && tb_names_constant(reader, to->type, &to_type) &&
        from_type.type != to_type.type)
        return tb_reader_refuse(reader, json->place, "copy needs equal types, but \"%s\" is %s and \"%s\" is %s",
                                from->name, tb_type_name(from_type.type), to->name, tb_type_name(to_type.type));
    return check_array(reader, step, step->target, tb_json_member(json, "to"));
}

enum tb_status tb_read_step(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *target)
{
    struct tb_step *step = target;
    *step = (struct tb_step){.place = json->place, .graph = TB_ALL_GRAPHS, .keep = true};
    const struct tb_json_value *first;
    while (!(first = tb_json_member(json, tb_step_name(step->kind))))
        step->kind++;
    enum tb_status status = tb_read_keys(reader, &form->choices[step->kind], json, step);
    if (status == TB_OK && step->count && step->end)
        return tb_reader_refuse(reader, tb_json_member(json, "end")->key_place, "give \"count\" or \"end\", not both");
    if (status == TB_OK && demands[step->kind])
        status = check_array(reader, step, step->array, first);
    if (status == TB_OK && step->kind == TB_STEP_COPY)
        status = check_copy(reader, step, json);
    return status;
}

enum tb_status tb_read_free(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *target TB_UNUSED)
{
    bool flag;
    enum tb_status status = tb_read_word_flag(reader, form, json, &flag);
    if (status == TB_OK && !flag)
        return tb_reader_refuse(reader, json->place, "expected true; \"when\" makes a step conditional");
    return status;
}

enum tb_status tb_read_save_path(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                                 const struct tb_json_value *json, void *target)
{
    return tb_reader_add_file(reader, json, TB_FILE_SAVED, target);
}

enum tb_status tb_read_variable(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                                const struct tb_json_value *json, void *target)
{
    *(const char **)target = json->text;
    if (strcmp(json->text, "thread") == 0)
        return tb_reader_refuse(reader, json->place, "\"thread\" has a meaning of its own; choose another name");
    return tb_reader_check_identifier(reader, json->text, json->place);
}

/* A loop's `while` or `do`: the two keys that see its variable. */
enum tb_status tb_read_in_loop(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                               void *target)
{
    struct tb_step *step = target;
    struct tb_symbol *variable = tb_name_map_find(&reader->names, step->variable);
    variable->open_loops++;
    enum tb_status status = form->items ? tb_read_each(reader, form, json, &step->body.items, &step->body.count)
                                        : tb_read_expr(reader, form, json, &step->condition);
    variable->open_loops--;
    return status;
}
