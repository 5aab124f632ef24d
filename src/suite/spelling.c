/* The first pass, over the file as it was written. It comes before merging so that a slip is caught even in what a
 * patch then removes. */
#include "suite/reader.h"

static enum tb_status unknown_key(struct tb_reader *reader, const struct tb_form *form,
                                  const struct tb_json_value *member)
{
    const struct tb_key *forbidden = form->forbidden ? tb_form_key(form->forbidden, member->key) : NULL;
    if (forbidden)
        return tb_reader_refuse(reader, member->key_place, "a %s cannot patch \"%s\"", form->noun, forbidden->name);
    struct tb_nearest nearest = {.word = member->key};
    for (; form; form = form->base) {
        for (const struct tb_key *key = form->keys; key->name; key++)
            tb_nearest_offer(&nearest, key->name);
    }
    return tb_reader_unknown(reader, member->key_place, "key", &nearest);
}

static enum tb_status check_keys(struct tb_reader *reader, const struct tb_form *form, struct tb_json_value *object)
{
    for (struct tb_json_value *member = object->items; member < object->items + object->count; member++) {
        const struct tb_key *key = tb_form_key(form, member->key);
        if (!key)
            return unknown_key(reader, form, member);
        for (const struct tb_json_value *earlier = object->items; earlier < member; earlier++) {
            if (earlier->key == key->name)
                return tb_reader_refuse(reader, member->key_place,
                                        "repeated key \"%s\"; the first is at line %u, column %u", member->key,
                                        earlier->key_place.line, earlier->key_place.column);
        }
        member->key = key->name;
        enum tb_status status = member->kind == TB_JSON_NULL ? TB_OK : tb_spelling_check(reader, key->form, member);
        if (status != TB_OK) {
            tb_reader_within_key(reader, key, member);
            return status;
        }
    }
    return TB_OK;
}

static enum tb_status unknown_choice(struct tb_reader *reader, const struct tb_form *form,
                                     const struct tb_json_value *object)
{
    for (const struct tb_json_value *member = object->items; member < object->items + object->count; member++) {
        struct tb_nearest nearest = {.word = member->key};
        bool known = false;
        for (size_t i = 0; i < form->choice_count; i++) {
            known = known || tb_form_key(&form->choices[i], member->key);
            tb_nearest_offer(&nearest, form->choices[i].keys->name);
        }
        if (!known)
            return tb_reader_unknown(reader, member->key_place, "key", &nearest);
    }
    return tb_reader_refuse(reader, object->place, "no key says what to do; expected %s", form->summary);
}

static enum tb_status check_choice(struct tb_reader *reader, const struct tb_form *form, struct tb_json_value *object)
{
    const struct tb_form *chosen = NULL;
    for (const struct tb_json_value *member = object->items; member < object->items + object->count; member++) {
        for (const struct tb_form *choice = form->choices; choice < form->choices + form->choice_count; choice++) {
            if (member->kind == TB_JSON_NULL || !tb_equal_ignoring_case(member->key, choice->keys->name))
                continue;
            if (chosen && chosen != choice)
                return tb_reader_refuse(reader, member->key_place, "\"%s\" and \"%s\" must be separate %ss",
                                        chosen->keys->name, choice->keys->name, form->noun);
            chosen = choice;
        }
    }
    return chosen ? check_keys(reader, chosen, object) : unknown_choice(reader, form, object);
}

static enum tb_status check_each(struct tb_reader *reader, const struct tb_form *form, struct tb_json_value *json)
{
    for (size_t i = 0; i < json->count; i++) {
        if (json->kind == TB_JSON_OBJECT && json->items[i].kind == TB_JSON_NULL)
            continue;
        enum tb_status status = tb_spelling_check(reader, form, &json->items[i]);
        if (status != TB_OK) {
            tb_reader_within_item(reader, form, &json->items[i], i);
            return status;
        }
    }
    return TB_OK;
}

enum tb_status tb_spelling_check(struct tb_reader *reader, const struct tb_form *form, struct tb_json_value *json)
{
    bool has_parts = (json->kind == TB_JSON_OBJECT && form->members) || (json->kind == TB_JSON_LIST && form->items);
    if (has_parts && form->most && (json->count == 0 || json->count > form->most))
        return tb_reader_refuse(reader, json->place, "expected %s, not %s of %zu", form->summary,
                                tb_json_kind_name(json->kind), json->count);
    if (json->kind == TB_JSON_OBJECT && form->keys)
        return check_keys(reader, form, json);
    if (json->kind == TB_JSON_OBJECT && form->choices)
        return check_choice(reader, form, json);
    if (has_parts)
        return check_each(reader, json->kind == TB_JSON_LIST ? form->items : form->members, json);
    if (form->scalars & (1U << json->kind))
        return TB_OK;
    return tb_reader_refuse(reader, json->place, "expected %s, not %s", form->summary, tb_json_kind_name(json->kind));
}
