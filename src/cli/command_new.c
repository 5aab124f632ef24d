#include "cli/commands.h"

#include "base/file.h"
#include "cli/console.h"
#include "cli/starter.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE_BYTES = 64 << 20 };

/* A suite's paths start from its own folder. That is known when standard output is a file; if it is not, or the kernel
 * lies elsewhere, only an absolute path is sure to work. */
static const char *path_from_suite(const char *path, char absolute[PATH_MAX])
{
    if (!realpath(path, absolute))
        return path;
    char suite[PATH_MAX];
    struct stat facts;
    if (fstat(STDOUT_FILENO, &facts) != 0 || !S_ISREG(facts.st_mode) || !realpath("/proc/self/fd/1", suite))
        return absolute;
    size_t folder_length = (size_t)(tb_path_name(suite) - suite);
    return strncmp(absolute, suite, folder_length) == 0 ? absolute + folder_length : absolute;
}

static enum tb_status print_suite(const struct tb_source_input *input, struct tb_error *error)
{
    char absolute[PATH_MAX];
    struct tb_text suite = {0};
    struct tb_text warnings = {0};
    enum tb_status status = tb_starter_write(input, path_from_suite(input->path, absolute), &suite, &warnings, error);
    for (char *rest = warnings.data; rest && *rest;)
        tb_console_complain(strsep(&rest, "\n"));
    if (status == TB_OK)
        status = warnings.failed ? tb_error_no_memory(error) : tb_console_write(stdout, &suite, error);
    tb_text_release(&warnings);
    tb_text_release(&suite);
    return status;
}

static enum tb_status start_suite(const struct tb_settings *settings, struct tb_error *error)
{
    struct tb_source_input input = {.path = settings->operands.items[0], .extensions = "cl_khr_fp64 cl_khr_fp16"};
    if (settings->format != &tb_table_format && settings->format != &tb_json_format)
        return tb_error_set(error, TB_INVALID, "a suite is JSON, and cannot be printed as %s", settings->format->name);
    if (!tb_language_of_path(input.path, &input.language))
        return tb_error_set(error, TB_INVALID, "%s is not a kernel file: .cl, .cu, .ptx or .spv", input.path);
    struct tb_text contents = {0};
    enum tb_status status = tb_file_read(input.path, LARGEST_SOURCE_BYTES, &contents, error);
    input.data = contents.data;
    input.size_bytes = contents.length;
    if (status == TB_OK)
        status = print_suite(&input, error);
    tb_text_release(&contents);
    return status;
}

int tb_command_new(const struct tb_settings *settings)
{
    struct tb_error error;
    return tb_console_exit_code(start_suite(settings, &error), &error);
}
