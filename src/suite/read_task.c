#include "suite/forms.h"
#include "suite/names.h"

#include "source/source.h"

#include <string.h>

enum tb_status tb_read_source(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                              const struct tb_json_value *json, void *target)
{
    enum tb_language language;
    if (!tb_language_of_path(json->text, &language))
        return tb_reader_refuse(reader, json->place,
                                "\"%s\" is no kernel file: expected .cl, .cu, .ptx, .cubin or .spv", json->text);
    return tb_reader_add_file(reader, json, TB_FILE_KERNEL, target);
}

static enum tb_status read_sizes(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                                 const struct tb_expr **sizes, int *dimensions)
{
    bool listed = json->kind == TB_JSON_LIST;
    *dimensions = listed ? (int)json->count : 1;
    enum tb_status status = TB_OK;
    for (int i = 0; i < *dimensions && status == TB_OK; i++)
        status = tb_read_value(reader, form->items, listed ? &json->items[i] : json, &sizes[i]);
    return status;
}

enum tb_status tb_read_global(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                              void *target)
{
    struct tb_task_spec *task = target;
    enum tb_status status = read_sizes(reader, form, json, task->global, &task->dimensions);
    if (status == TB_OK && task->dimensions > 1 && tb_reader_has_batches(reader))
        return tb_reader_refuse(reader, json->place, "a plan with batches takes only 1-D tasks");
    return status;
}

enum tb_status tb_read_local(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                             void *target)
{
    struct tb_task_spec *task = target;
    if (json->kind != TB_JSON_LIST && strcmp(json->text, "0") == 0)
        return TB_OK;
    int dimensions;
    enum tb_status status = read_sizes(reader, form, json, task->local, &dimensions);
    if (status == TB_OK && dimensions != task->dimensions)
        return tb_reader_refuse(reader, json->place, "it is %d-D, but global is %d-D", dimensions, task->dimensions);
    return status;
}

enum tb_status tb_read_arg(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                           void *target)
{
    struct tb_arg_spec *arg = target;
    if (json->kind == TB_JSON_STRING) {
        arg->kind = TB_ARG_ARRAY;
        if (tb_name_map_find(&reader->names, json->text) && !tb_name_map_find(&reader->arrays, json->text))
            return tb_reader_refuse(reader, json->place,
                                    "\"%s\" is no array; a scalar needs its type: {\"i32\": \"%s\"}", json->text,
                                    json->text);
        return tb_read_array_name(reader, form, json, &arg->array);
    }
    const struct tb_json_value *value = json->items;
    if (value->kind == TB_JSON_NULL)
        return tb_reader_refuse(reader, value->place, "expected an expression, not null");
    if (tb_equal_ignoring_case(value->key, "local")) {
        arg->kind = TB_ARG_LOCAL;
        return tb_read_value(reader, &tb_size_form, value, &arg->value);
    }
    arg->kind = TB_ARG_SCALAR;
    const struct tb_json_value type = {.kind = TB_JSON_STRING, .place = value->key_place, .text = value->key};
    enum tb_status status = tb_read_value(reader, &tb_type_form, &type, &arg->type);
    return status == TB_OK ? tb_read_value(reader, form->members, value, &arg->value) : status;
}

enum tb_status tb_read_compiler_flags(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                                      const struct tb_json_value *json, void *target)
{
    struct tb_compiler_flags *flags = target;
    *flags = (struct tb_compiler_flags){tb_backend_name_of(json->key), json->text};
    if (flags->backend)
        return TB_OK;
    struct tb_nearest nearest = {.word = json->key};
    for (size_t i = 0; tb_backend_name_at(i); i++)
        tb_nearest_offer(&nearest, tb_backend_name_at(i));
    return tb_reader_unknown(reader, json->key_place, "backend", &nearest);
}

static enum tb_status check_options(struct tb_reader *reader, const struct tb_task_spec *task,
                                    const struct tb_json_value *json)
{
    for (size_t i = 0; i < task->flags_count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (strcmp(task->flags[i].backend, task->flags[j].backend) == 0)
                return tb_reader_refuse(reader, tb_json_member(json, "options")->place,
                                        "options names the backend \"%s\" twice", task->flags[i].backend);
        }
    }
    return TB_OK;
}

enum tb_status tb_reader_check_sources(struct tb_reader *reader, const struct tb_json_value *json)
{
    const struct tb_json_value *source = tb_json_member(json, "source");
    if (source && tb_json_member(json, "code"))
        return tb_reader_refuse(reader, source->key_place, "give \"source\" or \"code\", not both");
    if (source && source->kind == TB_JSON_LIST && source->count == 0)
        return tb_reader_refuse(reader, source->place, "source: the list is empty");
    return TB_OK;
}

static enum tb_status inherit(struct tb_reader *reader, struct tb_task_spec *task, const struct tb_json_value *json)
{
    const struct tb_task_spec *from_case = &reader->draft.for_tasks;
    if (!task->name)
        task->name = task->kernel;
    if (!task->defines) {
        task->defines = from_case->defines;
        task->define_count = from_case->define_count;
    }
    if (!task->sources && !task->code) {
        task->sources = from_case->sources;
        task->source_count = from_case->source_count;
        task->code = from_case->code;
    }
    if (task->sources || task->code || tb_name_map_find(&reader->builtins, task->kernel))
        return TB_OK;
    const struct tb_embedded_file *builtin;
    enum tb_status status = tb_source_builtin(task->kernel, &builtin, reader->error);
    if (status != TB_INVALID)
        return status == TB_OK ? tb_name_map_put(&reader->builtins, task->kernel, builtin, reader->error) : status;
    return tb_reader_refuse(reader, tb_json_member(json, "kernel")->place,
                            "there is no built-in kernel \"%s\"; give its \"source\" or \"code\"", task->kernel);
}

static enum tb_status join_graph(struct tb_reader *reader, struct tb_task_spec *task, const struct tb_json_value *json)
{
    const struct tb_json_value *graph = tb_json_member(json, "graph");
    const char *name = graph ? graph->text : TB_DEFAULT_GRAPH;
    const struct tb_task_spec *first = tb_name_map_find(&reader->graphs, name);
    task->graph = first ? first->graph : reader->graphs.count;
    if (task->graph > 0 && tb_reader_has_batches(reader))
        return tb_reader_refuse(reader, graph ? graph->place : json->place,
                                "a plan with batches has one graph, but \"%s\" is a second", name);
    return first ? TB_OK : tb_name_map_put(&reader->graphs, name, task, reader->error);
}

enum tb_status tb_read_task(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                            void *target)
{
    struct tb_task_spec *task = target;
    task->place = json->place;
    enum tb_status status = tb_reader_check_sources(reader, json);
    if (status == TB_OK)
        status = tb_read_keys(reader, form, json, task);
    if (status == TB_OK)
        status = check_options(reader, task, json);
    if (status == TB_OK)
        status = inherit(reader, task, json);
    return status == TB_OK ? join_graph(reader, task, json) : status;
}

enum tb_status tb_read_graph_name(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                                  const struct tb_json_value *json, void *target)
{
    const struct tb_task_spec *first = tb_name_map_find(&reader->graphs, json->text);
    /* Arrays that no task takes still need a graph to move them. */
    if (first || (reader->graphs.count == 0 && strcmp(json->text, TB_DEFAULT_GRAPH) == 0)) {
        *(size_t *)target = first ? first->graph : TB_ALL_GRAPHS;
        return TB_OK;
    }
    struct tb_nearest nearest = {.word = json->text};
    const struct tb_json_value *tasks = tb_json_member(reader->body, "tasks");
    for (size_t i = 0; tasks && i < tasks->count; i++) {
        const struct tb_json_value *graph = tb_json_member(&tasks->items[i], "graph");
        tb_nearest_offer(&nearest, graph ? graph->text : TB_DEFAULT_GRAPH);
    }
    return tb_reader_unknown(reader, json->place, "graph", &nearest);
}
