/* How the reader words a failure. */
#include "suite/reader.h"

#include "expr/lexer.h"

#include <string.h>

enum tb_status tb_reader_unknown(struct tb_reader *reader, struct tb_place place, const char *what,
                                 const struct tb_nearest *nearest)
{
    if (!nearest->best)
        return tb_reader_refuse(reader, place, "unknown %s \"%s\"", what, nearest->word);
    return tb_reader_refuse(reader, place, "unknown %s \"%s\"; did you mean \"%s\"?", what, nearest->word,
                            nearest->best);
}

void tb_reader_within_key(struct tb_reader *reader, const struct tb_key *key, const struct tb_json_value *json)
{
    /* `array "x"` says all that `arrays: array "x"` would. */
    const struct tb_form *part = json->kind == TB_JSON_OBJECT ? key->form->members : key->form->items;
    bool in_part = part && memcmp(&reader->fault, &json->place, sizeof json->place) != 0;
    if (!in_part || !part->noun || part == &tb_step_form)
        tb_error_prefix(reader->error, "%s", key->name);
}

/* What a case or a task is called. Its keys may not have been respelled yet. */
static const char *name_of(const struct tb_json_value *item)
{
    for (size_t i = 0; item->kind == TB_JSON_OBJECT && i < item->count; i++) {
        if (tb_equal_ignoring_case(item->items[i].key, "name") && item->items[i].kind == TB_JSON_STRING)
            return item->items[i].text;
    }
    return NULL;
}

void tb_reader_within_item(struct tb_reader *reader, const struct tb_form *form, const struct tb_json_value *item,
                           size_t index)
{
    if (!form->noun)
        return;
    const char *name = item->key ? item->key : name_of(item);
    if (name && *name && !tb_has_control_character(name))
        tb_error_prefix(reader->error, "%s \"%s\"", form->noun, name);
    else
        tb_error_prefix(reader->error, "%s %zu", form->noun, index + 1);
}

bool tb_has_control_character(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == 0x7F || (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0))
            return true;
    }
    return false;
}

enum tb_status tb_reader_check_name(struct tb_reader *reader, const char *name, struct tb_place place)
{
    if (!*name)
        return tb_reader_refuse(reader, place, "a name cannot be empty");
    if (tb_has_control_character(name))
        return tb_reader_refuse(reader, place, "a name cannot hold control characters");
    return TB_OK;
}

enum tb_status tb_reader_check_identifier(struct tb_reader *reader, const char *name, struct tb_place place)
{
    if (!tb_is_identifier(name) || tb_has_control_character(name))
        return tb_reader_refuse(reader, place, "the name must be letters, digits and _, and not start with a digit");
    return TB_OK;
}
