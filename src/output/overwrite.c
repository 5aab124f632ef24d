/* The files that nothing a run writes may replace. */
#include "output/destinations.h"

#include "base/must.h"
#include "base/name_map.h"
#include "lib/source/source.h"
#include "os/file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_BYTES = 256, MOST_READ_MIB = 256 };

/* ---- The files of a run ---- */

struct search {
    const char *path;
    bool data_counts;
    struct tb_name_map seen;
    struct tb_arena arena;
    const char *found; /* What the file is to the run, or NULL. */
};

static void search_kernel(struct search *search, const char *path);

/* Conditions and -I folders differ between builds, so every #include counts, and for any file of its name. */
static void search_includes(struct search *search, const char *text, const char *path)
{
    for (const char *at = text; (at = strchr(at, '#')); at++) {
        char line[512];
        char name[sizeof line];
        snprintf(line, sizeof line, "%.*s", (int)sizeof line - 1, at);
        if (sscanf(line, "# include %*[<\"]%511[^>\"\n]", name) != 1)
            continue;
        char *header = tb_must(tb_arena_adopt(&search->arena, tb_path_beside(path, name)));
        if (strcmp(tb_path_name(name), tb_path_name(search->path)) == 0)
            search->found = "a file that a kernel of this run includes";
        else if (tb_file_is_filled(header))
            search_kernel(search, header);
    }
}

static void search_kernel(struct search *search, const char *path)
{
    if (tb_path_is_same(path, search->path))
        search->found = "a kernel file of this run";
    /* Headers that include each other through ".." have ever longer names. */
    const char *real = tb_must_adopt(&search->arena, tb_path_real(path));
    if (!real || tb_name_map_find(&search->seen, real))
        return;
    tb_must_put(&search->seen, real, real);
    struct tb_text text = {0};
    if (tb_file_is_filled(path) && tb_file_read(path, (size_t)MOST_READ_MIB << 20, &text, NULL) == TB_OK)
        search_includes(search, text.data, path);
    tb_must_hold(!text.failed);
    tb_text_release(&text);
}

static void search_variant(struct search *search, const struct tb_suite *suite, const struct tb_variant *variant)
{
    const bool filled = tb_file_is_filled(search->path);
    for (const struct tb_file_use *file = variant->files; file; file = file->next)
        if (file->role == TB_FILE_KERNEL && filled)
            search_kernel(search, file->path);
        else if (search->data_counts && tb_path_is_same(file->path, search->path))
            search->found = file->role == TB_FILE_SAVED ? "a file that this run saves" : "a file that this run reads";
    for (size_t i = 0; filled && i < variant->task_count; i++)
        if (variant->tasks[i].code)
            search_includes(search, variant->tasks[i].code, suite->path);
}

static enum tb_status check_not_used(const char *path, bool data_counts, const struct tb_workload *workload,
                                     struct tb_error *error)
{
    struct search search = {.path = path, .data_counts = data_counts};
    for (size_t i = 0; i < workload->suite_count && !search.found; i++) {
        const struct tb_suite *suite = workload->suites[i];
        for (const struct tb_case *each = suite->cases; each < suite->cases + suite->case_count; each++)
            for (size_t j = 0; j < each->variant_count; j++)
                search_variant(&search, suite, &each->variants[j]);
        if (tb_path_is_same(path, suite->path))
            search.found = "a suite of this run";
    }
    tb_name_map_release(&search.seen);
    tb_arena_release(&search.arena);
    return search.found ? tb_error_set(error, TB_INVALID, "that would overwrite %s", search.found) : TB_OK;
}

/* ---- What a file holds ---- */

/* The head is without white space, so the layout of JSON does not matter. */
static bool begins_like_an_output(const char *head)
{
    static const char *const openings[] = {
        "{\"tbench_report\":", "{\"displayTimeUnit\":\"ns\",\"traceEvents\":", "host,device,device_name,id,",
        "id,device,base_ns,", "<?xmlversion=\"1.0\"encoding=\"UTF-8\"?><testsuitesname=\"tbench\""};
    for (size_t i = 0; i < TB_COUNT(openings); i++)
        if (tb_after_prefix(head, openings[i]))
            return true;
    return tb_after_prefix(head, "###") && strstr(head, "tbench:");
}

/* A report in any order of keys, a build's, a comparison, or Google Benchmark's format. */
static bool is_output_json(const struct tb_json_value *root)
{
    const struct tb_json_value *program = tb_json_member(tb_json_member(root, "context"), "executable");
    return tb_json_member(root, "tbench_report") || tb_json_member(root, "tbench_build") ||
           (tb_json_member(root, "comparisons") && tb_json_member(root, "method")) ||
           (program && program->kind == TB_JSON_STRING && strcmp(program->text, "tbench") == 0);
}

/* An HTML page has the table in it, and the table ends with its totals. */
static bool has_table(const struct tb_text *text)
{
    const char *line = memrchr(text->data, '\n', text->length - 1);
    line = line ? line + 1 : text->data;
    return strstr(text->data, "<pre id=\"plain\">") ||
           (isdigit((unsigned char)*line) && tb_after_prefix(line + strspn(line, "0123456789"), " result"));
}

static void read_head(const char *path, char head[HEAD_BYTES])
{
    FILE *file = tb_file_open(path, TB_OPEN_READ);
    size_t length = 0;
    for (int byte; file && length + 1 < HEAD_BYTES && (byte = getc(file)) != EOF;)
        if (!isspace(byte))
            head[length++] = (char)byte;
    head[length] = '\0';
    if (file)
        fclose(file);
}

/* `path` is no link. Gives NULL for a file that may be replaced. */
static const char *describe(const char *path, const char *head, const struct tb_text *text, struct tb_arena *arena)
{
    struct tb_json_value root;
    const bool is_json = tb_json_parse(path, text->data, text->length, MOST_READ_MIB, arena, &root, NULL) == TB_OK;
    if (is_json && is_output_json(&root))
        return NULL;
    if (is_json && tb_json_member(&root, "cases"))
        return "a suite";
    /* What does not parse may be a suite with a mistake in it, after a comment or a byte order mark. */
    if (is_json || (*head && strchr("{[/\xEF", *head)))
        return "a file that is no tbench report";
    const bool is_text = strlen(text->data) == text->length;
    /* A few words that only hold the place, as a script may leave there. */
    const bool is_placeholder = tb_format_of_path(path) && isalpha((unsigned char)*head) && text->length < HEAD_BYTES &&
                                strcspn(text->data, "\n") + 1 >= text->length;
    return is_text && (is_placeholder || has_table(text)) ? NULL : "a file that tbench did not write";
}

static enum tb_status check_contents(const char *path, struct tb_error *error)
{
    char head[HEAD_BYTES];
    read_head(path, head);
    if (begins_like_an_output(head))
        return TB_OK;
    struct tb_text text = {0};
    struct tb_arena arena = {0};
    const char *target = tb_must(tb_arena_adopt(&arena, tb_path_follow(path)));
    enum tb_status status = tb_file_read(path, (size_t)MOST_READ_MIB << 20, &text, error);
    const char *what = status == TB_RANGE ? "a large file that is no tbench report" : NULL;
    if (status == TB_OK && text.length)
        what = describe(target, head, &text, &arena);
    tb_text_release(&text);
    tb_arena_release(&arena);
    if (!what)
        return status;
    return tb_error_set(error, TB_INVALID, "that would overwrite %s, %s; remove it, or name another file", path, what);
}

enum tb_status tb_overwrite_check_output(const char *path, const struct tb_workload *workload, struct tb_error *error)
{
    if (tb_path_is_stream(path))
        return TB_OK;
    enum tb_status status = check_not_used(path, true, workload, error);
    return status == TB_OK && tb_file_is_filled(path) ? check_contents(path, error) : status;
}

/* ---- `save` steps ---- */

enum use { UNUSED, READ, SAVED };

static bool reads(const struct tb_contents_spec *contents, const char *path)
{
    return contents->kind == TB_CONTENTS_FILE && tb_path_is_same(contents->path, path);
}

static enum use first_use_in_steps(const struct tb_steps *steps, const char *path)
{
    enum use use = UNUSED;
    for (const struct tb_step *step = steps->items; !use && step && step < steps->items + steps->count; step++)
        if (step->kind == TB_STEP_SAVE)
            use = tb_path_is_same(step->path, path) ? SAVED : UNUSED;
        else
            use = reads(&step->contents, path) ? READ : first_use_in_steps(&step->body, path);
    return use;
}

static enum use first_use_in_variant(const struct tb_variant *variant, const char *path)
{
    const struct tb_steps *const parts[] = {&variant->setup, &variant->prepare, &variant->steps, &variant->check};
    enum use use = UNUSED;
    for (size_t i = 0; !use && i < variant->array_count; i++)
        use = reads(&variant->arrays[i].init, path) ? READ : UNUSED;
    for (size_t i = 0; !use && i < TB_COUNT(parts); i++)
        use = first_use_in_steps(parts[i], path);
    return use;
}

static enum use first_use_in_selection(const struct tb_selection *selection, const char *path)
{
    enum use use = UNUSED;
    for (size_t i = 0; !use && i < selection->count; i++)
        use = first_use_in_variant(selection->items[i].variant, path);
    return use;
}

static enum use first_use_in_suites(const struct tb_workload *workload, const char *path)
{
    enum use use = UNUSED;
    for (size_t i = 0; i < workload->suite_count; i++) {
        const struct tb_suite *suite = workload->suites[i];
        for (const struct tb_case *each = suite->cases; each < suite->cases + suite->case_count; each++)
            for (size_t j = 0; !use && j < each->variant_count; j++)
                use = first_use_in_variant(&each->variants[j], path);
    }
    return use;
}

static enum tb_status check_save(const char *path, const struct tb_workload *workload, struct tb_error *error)
{
    if (!tb_file_is_filled(path))
        return TB_OK;
    char *target = tb_must(tb_path_follow(path));
    enum tb_language language;
    const bool is_source =
        tb_language_of_path(target, &language) || tb_has_word(".json .h .hpp .cuh .py", tb_path_extension(target));
    free(target);
    if (is_source)
        return tb_error_set(error, TB_INVALID, "that would overwrite source code or JSON");
    if (first_use_in_selection(workload->selection, path) == READ)
        return tb_error_set(error, TB_INVALID, "that would overwrite data that this run reads first");
    if (first_use_in_suites(workload, path) == READ)
        return tb_error_set(error, TB_INVALID,
                            "that would overwrite data that an earlier case reads; remove it, or name another file");
    return check_not_used(path, false, workload, error);
}

enum tb_status tb_overwrite_check_saves(const struct tb_workload *workload, struct tb_error *error)
{
    const struct tb_selection *selection = workload->selection;
    struct tb_name_map checked = {0};
    enum tb_status status = TB_OK;
    for (size_t i = 0; selection && status == TB_OK && i < selection->count; i++) {
        const struct tb_item *item = &selection->items[i];
        for (const struct tb_file_use *file = item->variant->files; status == TB_OK && file; file = file->next) {
            if (file->role != TB_FILE_SAVED || tb_name_map_find(&checked, file->path))
                continue;
            status = check_save(file->path, workload, error);
            if (status == TB_OK)
                status = tb_name_map_put(&checked, file->path, file, error);
            else
                tb_error_prefix(error, "%s:%u:%u: save to %s", item->suite->path, file->place.line, file->place.column,
                                file->path);
        }
    }
    tb_name_map_release(&checked);
    return status;
}
