#include "source/edit.h"

#include <string.h>

enum { MAX_BLANK_LINES = 4 };

struct tb_change {
    const char *directives;
    const char *before;
    const char *text;
    const char *after;
};

struct tb_editor tb_editor_make(struct tb_job *job, const struct tb_token *tokens)
{
    size_t count = 1;
    while (tokens[count - 1].kind != TB_TOKEN_END)
        count++;
    struct tb_change *changes = tb_job_alloc(job, count, sizeof *changes);
    for (size_t i = 0; changes && i < count; i++)
        changes[i] = (struct tb_change){tokens[i].directives ? tokens[i].directives : "", "", tokens[i].text, ""};
    return (struct tb_editor){job, tokens, changes};
}

static bool is_editing(const struct tb_editor *editor)
{
    return editor->changes && editor->job->status == TB_OK;
}

void tb_edit_replace(struct tb_editor *editor, size_t at, const char *text)
{
    if (is_editing(editor))
        editor->changes[at].text = text;
}

void tb_edit_erase(struct tb_editor *editor, size_t first, size_t last)
{
    for (size_t at = first; is_editing(editor) && at <= last; at++)
        editor->changes[at] = (struct tb_change){editor->changes[at].directives, "", "", ""};
}

void tb_edit_wrap(struct tb_editor *editor, size_t first, size_t last, const char *before, const char *after)
{
    if (!is_editing(editor))
        return;
    editor->changes[first].before = tb_job_format(editor->job, "%s%s", before, editor->changes[first].before);
    editor->changes[last].after = tb_job_format(editor->job, "%s%s", editor->changes[last].after, after);
}

void tb_edit_set_directives(struct tb_editor *editor, size_t at, const char *lines)
{
    if (is_editing(editor))
        editor->changes[at].directives = lines;
}

const char *tb_edit_text(const struct tb_editor *editor, size_t at)
{
    return editor->changes ? editor->changes[at].text : editor->tokens[at].text;
}

/* Whether two pieces of text that meet at these bytes might be read as one token. */
static bool might_join(unsigned char left, unsigned char right)
{
    static const char signs[] = "+-*/%&|^<>=!:#";
    if (tb_is_name_byte(left) || left == '"' || left == '\'')
        return tb_is_name_byte(right) || strchr("\"'", right) || (right == '.' && left <= '9') ||
               (strchr("eEpP", left) && strchr("+-", right));
    if (left == '.')
        return right == '.' || (right >= '0' && right <= '9');
    return strchr(signs, left) && strchr(signs, right);
}

static void print_change(const struct tb_editor *editor, size_t at, struct tb_text *out)
{
    const struct tb_change *change = &editor->changes[at];
    const char *const pieces[] = {editor->tokens[at].spaced ? " " : "", change->before, change->text, change->after};
    for (size_t i = 0; i < TB_COUNT(pieces); i++) {
        unsigned char last = out->length ? (unsigned char)out->data[out->length - 1] : '\n';
        if (!pieces[i][0] || (i == 0 && (last == ' ' || last == '\n')))
            continue;
        if (might_join(last, (unsigned char)pieces[i][0]))
            tb_text_append(out, " ");
        tb_text_append(out, pieces[i]);
    }
}

const char *tb_edit_cut(struct tb_editor *editor, size_t first, size_t last)
{
    struct tb_text text = {0};
    for (size_t at = first; is_editing(editor) && at <= last; at++)
        print_change(editor, at, &text);
    tb_edit_erase(editor, first, last);
    return tb_job_take(editor->job, &text);
}

static void move_to(struct tb_job *job, struct tb_source_place *place, struct tb_source_place target,
                    struct tb_text *out)
{
    int lines = target.line - place->line;
    if (place->file == target.file && lines >= 0 && lines <= MAX_BLANK_LINES) {
        while (lines-- > 0)
            tb_text_append(out, "\n");
    } else {
        tb_text_printf(out, "\n#line %d %s\n", TB_MAX(target.line, 1), tb_quote(job, target.file));
    }
    *place = target;
}

void tb_editor_print(const struct tb_editor *editor, struct tb_text *out)
{
    struct tb_source_place place = {0};
    for (size_t at = 0; is_editing(editor) && editor->tokens[at].kind != TB_TOKEN_END; at++) {
        struct tb_source_place target = editor->tokens[at].place;
        if (editor->changes[at].directives[0]) {
            move_to(editor->job, &place, (struct tb_source_place){target.file, target.line - 1}, out);
            bool mid_line = out->length && out->data[out->length - 1] != '\n';
            tb_text_printf(out, "%s%s", mid_line ? "\n" : "", editor->changes[at].directives);
            place.file = NULL;
        }
        move_to(editor->job, &place, target, out);
        print_change(editor, at, out);
    }
    tb_text_append(out, "\n");
}
