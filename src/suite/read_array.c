#include "suite/names.h"

bool tb_reader_has_batches(const struct tb_reader *reader)
{
    return reader->draft.variant.plan.batch || reader->draft.variant.plan.batch_auto;
}

bool tb_reader_is_split(const struct tb_reader *reader, const struct tb_array_spec *array)
{
    return tb_reader_has_batches(reader) && !array->whole;
}

enum tb_status tb_read_array_name(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                                  const struct tb_json_value *json, void *target)
{
    const struct tb_array_symbol *array;
    enum tb_status status = tb_names_find_array(reader, json->text, json->place, &array);
    if (status == TB_OK)
        *(size_t *)target = array->index;
    return status;
}

enum tb_status tb_read_data_path(struct tb_reader *reader, const struct tb_form *form TB_UNUSED,
                                 const struct tb_json_value *json, void *target)
{
    return tb_reader_add_file(reader, json, TB_FILE_DATA, target);
}

enum tb_status tb_read_contents(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                                void *target)
{
    struct tb_contents_spec *contents = target;
    if (json->kind == TB_JSON_OBJECT) {
        contents->kind = TB_CONTENTS_FILE;
        return tb_read_keys(reader, form, json, contents);
    }
    if (json->kind == TB_JSON_LIST) {
        contents->kind = TB_CONTENTS_LIST;
        reader->allows &= ~(unsigned)(TB_NEED_INDEX | TB_NEED_RANDOM);
        return tb_read_each(reader, form, json, &contents->list, &contents->list_length);
    }
    contents->kind = TB_CONTENTS_EXPR;
    return tb_read_expr(reader, form, json, &contents->expr);
}

static enum tb_status check_length(struct tb_reader *reader, const struct tb_array_spec *array,
                                   const struct tb_json_value *json)
{
    if (!array->length && array->init.kind != TB_CONTENTS_LIST && array->init.kind != TB_CONTENTS_FILE)
        return tb_reader_refuse(reader, json->place, "\"length\" is missing, and no list or file in init gives it");
    struct tb_value length;
    if (array->length && array->init.kind == TB_CONTENTS_LIST && tb_names_constant(reader, array->length, &length) &&
        length.kind == TB_VALUE_INTEGER && length.integer != (int64_t)array->init.list_length)
        return tb_reader_refuse(reader, tb_json_member(json, "init")->place, "init has %zu values, but length is %s",
                                array->init.list_length, tb_expr_text(array->length));
    return TB_OK;
}

enum tb_status tb_read_array(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *json,
                             void *target)
{
    struct tb_array_spec *array = target;
    *array = (struct tb_array_spec){
        .place = json->key_place,
        .name = json->key,
        .upload = tb_json_member(json, "init") ? TB_UPLOAD_FIRST : TB_UPLOAD_ON_DEMAND,
        .download = TB_DOWNLOAD_NEVER,
        .pinned = true,
    };
    enum tb_status status = tb_reader_check_name(reader, array->name, array->place);
    if (status == TB_OK)
        status = tb_read_keys(reader, form, json, array);
    if (status != TB_OK)
        return status;
    if (array->shared && array->download != TB_DOWNLOAD_NEVER)
        return tb_reader_refuse(reader, tb_json_member(json, "download")->place, "a shared array cannot be downloaded");
    if (array->header && tb_reader_is_split(reader, array))
        return tb_reader_refuse(reader, tb_json_member(json, "header")->place,
                                "an array that is split into batches cannot have a header; add \"whole\": true");
    if (!tb_reader_has_batches(reader)) {
        array->whole = false;
        array->halo = NULL;
    }
    return check_length(reader, array, json);
}
