/* The tables of docs/suites.md. */
#include "suite/format.h"

#include <string.h>

static void write_row(const struct tb_key *key, struct tb_text *out)
{
    tb_text_printf(out, "| `%s` | %s | %s%s |\n", key->name, key->form->summary, key->help,
                   key->required ? " Required." : "");
}

static void write_keys(const struct tb_form *form, struct tb_text *out)
{
    tb_text_append(out, "| Key | Value | Meaning |\n|---|---|---|\n");
    for (; form; form = form->base) {
        for (const struct tb_key *key = form->keys; key->name; key++)
            write_row(key, out);
    }
}

/* The last base is left out: all choices have it, and it gets a table of its own. */
static void write_choices(const struct tb_form *form, struct tb_text *out)
{
    tb_text_append(out, "| Kind | Key | Value | Meaning |\n|---|---|---|---|\n");
    for (const struct tb_form *choice = form->choices; choice < form->choices + form->choice_count; choice++) {
        for (const struct tb_form *part = choice; part->base; part = part->base) {
            for (const struct tb_key *key = part->keys; key->name; key++) {
                tb_text_printf(out, "| %s ", key == choice->keys ? key->name : "");
                write_row(key, out);
            }
        }
    }
}

bool tb_reference_write_table(const char *name, struct tb_text *out)
{
    struct tb_form_list forms;
    tb_form_list_all(&forms);
    for (size_t i = 0; i < forms.count; i++) {
        if (strcmp(forms.items[i]->name, name) != 0)
            continue;
        if (forms.items[i]->choices)
            write_choices(forms.items[i], out);
        else
            write_keys(forms.items[i], out);
        return true;
    }
    return false;
}
