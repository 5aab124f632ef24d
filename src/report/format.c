#include "report/format.h"

#include "base/file.h"

const struct tb_format *const tb_formats[] = {
    &tb_table_format,
    &tb_json_format,
    &tb_csv_format,
    &(const struct tb_format){.name = "markdown", .extension = ".md"},
    &(const struct tb_format){.name = "junit", .extension = ".xml"},
    &(const struct tb_format){.name = "html", .extension = ".html"},
    &(const struct tb_format){.name = "gbench"},
    NULL,
};

const struct tb_format *tb_format_named(const char *name)
{
    const struct tb_format *const *format = tb_formats;
    while (*format && !tb_equal_ignoring_case((*format)->name, name))
        format++;
    return *format;
}

const struct tb_format *tb_format_of_path(const char *path)
{
    const char *extension = tb_path_extension(path);
    const struct tb_format *const *format = tb_formats;
    while (*format && !((*format)->extension && tb_equal_ignoring_case((*format)->extension, extension)))
        format++;
    return *format;
}
