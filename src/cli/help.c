#include "cli/help.h"

#include "base/device_fields.h"
#include "cli/options.h"
#include "report/columns.h"

#include <string.h>

enum { HELP_COLUMN = 32 };

static void append_usage(struct tb_text *out, const struct tb_command *command)
{
    tb_text_printf(out, "%s%s%s", command->name, *command->operands ? " " : "", command->operands);
}

static void append_spelling(struct tb_text *out, const struct tb_option *option)
{
    if (option->letter)
        tb_text_printf(out, "-%c, ", option->letter);
    tb_text_printf(out, "--%s", option->name);
    if (option->argument)
        tb_text_printf(out, " %s", option->argument);
}

/* Ends a line that began at `start` with the help, in its column. */
static void append_help(struct tb_text *out, size_t start, const char *help)
{
    int gap = HELP_COLUMN - (int)(out->length - start);
    tb_text_printf(out, "%*s%s\n", TB_MAX(gap, 2), "", help);
}

static void write_overview(struct tb_text *out)
{
    tb_text_append(out, "Usage: tbench COMMAND [OPTION...]\n\n"
                        "Checks and times kernels on OpenCL, CUDA and Level Zero devices.\n\nCommands:\n");
    for (size_t i = 0; i < tb_command_count; i++) {
        size_t start = out->length;
        tb_text_append(out, "  ");
        append_usage(out, &tb_commands[i]);
        append_help(out, start, tb_commands[i].summary);
    }
    tb_text_append(out, "\nExamples:\n"
                        "  tbench devices\n"
                        "  tbench run dft\n"
                        "  tbench new saxpy.cl > saxpy.json && tbench run saxpy.json\n"
                        "\ntbench COMMAND --help shows a command's options; tbench --version, the version.\n"
                        "Exit codes: 0 nothing failed; 1 a result failed; 2 bad usage, input or output;\n"
                        "3 nothing to run; 128 + the signal if interrupted.\n");
}

static void write_command_help(struct tb_text *out, const struct tb_command *command)
{
    tb_text_append(out, "Usage: tbench ");
    append_usage(out, command);
    tb_text_printf(out, " [OPTION...]\n\n%s.\n%s\nOptions:\n", command->summary, command->details);
    for (const struct tb_option *option = tb_options; option < tb_options + tb_option_count; option++) {
        if (!(option->commands & command->bit))
            continue;
        size_t start = out->length;
        tb_text_append(out, option->letter ? "  " : "      ");
        append_spelling(out, option);
        append_help(out, start, option->help);
    }
}

void tb_help_write(struct tb_text *out, const struct tb_command *command)
{
    if (command)
        write_command_help(out, command);
    else
        write_overview(out);
}

static void tabulate_commands(struct tb_text *out)
{
    tb_text_append(out, "| Command | What it does |\n|---|---|\n");
    for (size_t i = 0; i < tb_command_count; i++) {
        tb_text_append(out, "| `tbench ");
        append_usage(out, &tb_commands[i]);
        tb_text_printf(out, "` | %s |\n", tb_commands[i].summary);
    }
}

void tb_help_name_commands(struct tb_text *out, unsigned bits)
{
    const char *separator = "";
    for (size_t i = 0; i < tb_command_count; i++) {
        if (bits & tb_commands[i].bit) {
            tb_text_printf(out, "%s%s", separator, tb_commands[i].name);
            separator = ", ";
        }
    }
}

static void tabulate_options(struct tb_text *out)
{
    tb_text_append(out, "| Option | Commands | What it does |\n|---|---|---|\n");
    for (const struct tb_option *option = tb_options; option < tb_options + tb_option_count; option++) {
        tb_text_append(out, "| `");
        append_spelling(out, option);
        tb_text_append(out, option->commands == TB_FOR_ALL ? "` | all" : "` | ");
        tb_help_name_commands(out, option->commands == TB_FOR_ALL ? 0 : option->commands);
        tb_text_printf(out, " | %s |\n", option->help);
    }
}

static void tabulate_device_fields(struct tb_text *out)
{
    tb_text_append(out, "| Field | Meaning |\n|---|---|\n");
    for (size_t i = 0; i < tb_device_field_count; i++)
        tb_text_printf(out, "| `%s` | %s |\n", tb_device_fields[i].name, tb_device_fields[i].help);
}

static void tabulate_columns(struct tb_text *out)
{
    tb_text_append(out, "| Column | Meaning |\n|---|---|\n");
    for (size_t i = 0; i < tb_column_count; i++)
        tb_text_printf(out, "| `%s` | %s |\n", tb_columns[i].name, tb_columns[i].help);
}

#define OPENING "<!-- generated: "
#define MARKER(name) OPENING name " -->\n"

static const struct part {
    const char *marker;
    void (*write)(struct tb_text *out);
} parts[] = {
    {MARKER("commands"), tabulate_commands},
    {MARKER("options"), tabulate_options},
    {MARKER("device fields"), tabulate_device_fields},
    {MARKER("columns"), tabulate_columns},
};

enum tb_status tb_help_refresh_page(struct tb_text *out, const char *page, struct tb_error *error)
{
    for (const char *opening; (opening = strstr(page, OPENING));) {
        const struct part *part = parts;
        while (part < parts + TB_COUNT(parts) && strncmp(opening, part->marker, strlen(part->marker)) != 0)
            part++;
        const char *end = strstr(opening, "<!-- end -->");
        if (part == parts + TB_COUNT(parts) || !end)
            return tb_error_set(error, TB_INVALID, "%.*s is unknown or has no end", (int)strcspn(opening, "\n"),
                                opening);
        tb_text_append_bytes(out, page, (size_t)(opening - page) + strlen(part->marker));
        part->write(out);
        page = end;
    }
    tb_text_append(out, page);
    return TB_OK;
}
