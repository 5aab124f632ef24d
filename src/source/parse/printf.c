/* printf. CUDA's knows no vectors, so "%v2hd" becomes "%d,%d" and the prelude hands over the components one by one. */
#include "source/parse/parser.h"

#include <string.h>

enum { MAX_VALUES = 32 }; /* CUDA's limit. */

struct conversion {
    const char *layout; /* Flags, field width and precision. */
    int width;
    const char *length; /* "", "hh", "h", "hl" or "l". */
    char letter;
};

/* After the "%". */
static struct conversion read_conversion(struct tb_job *job, const char **at)
{
    struct conversion conversion = {.width = 1};
    size_t span = strspn(*at, "-+ #0123456789.");
    conversion.layout = tb_job_copy(job, *at, span);
    *at += span;
    if (**at == 'v') {
        ++*at;
        conversion.width = tb_width_parse(at);
    }
    span = strspn(*at, "hl");
    conversion.length = tb_job_copy(job, *at, span);
    *at += span;
    conversion.letter = **at;
    *at += **at != '\0';
    return conversion;
}

/* The type that the value is narrowed to before it is printed; "void" leaves it alone. */
static const char *narrowed_type(const struct conversion *conversion)
{
    bool is_signed = strchr("di", conversion->letter);
    if (!strchr("diouxX", conversion->letter) || !tb_has_word("h hh", conversion->length))
        return "void";
    if (strcmp(conversion->length, "h") == 0)
        return is_signed ? "short" : "ushort";
    return is_signed ? "signed char" : "uchar";
}

static void write_conversion(const struct conversion *conversion, struct tb_text *format)
{
    bool is_long = strchr("diouxX", conversion->letter) && tb_has_word("l ll", conversion->length);
    for (int i = 0; i < conversion->width; i++)
        tb_text_printf(format, "%s%%%s%s%c", i ? "," : "", conversion->layout, is_long ? "ll" : "", conversion->letter);
}

/* The format's literals, side by side, or NULL if it is anything else. */
static const char *format_of(struct tb_parser *parser, const struct tb_operand *argument)
{
    struct tb_text text = {0};
    bool is_literal = true;
    for (size_t at = argument->first; at <= argument->last; at++) {
        is_literal &= parser->tokens[at].kind == TB_TOKEN_STRING || tb_token_in(&parser->tokens[at], "( )");
        tb_text_append(&text, parser->tokens[at].text);
    }
    const char *format = tb_job_take(parser->job, &text);
    return is_literal ? format : NULL;
}

void tb_call_printf(struct tb_parser *parser, size_t name_at, const struct tb_operand *arguments, size_t count)
{
    const char *at = count ? format_of(parser, arguments) : NULL;
    if (!at) {
        tb_refuse(parser, name_at, "printf with a format that is not a string literal");
        return;
    }
    struct tb_text format = {0};
    size_t next = 1;
    int values = 0;
    while (*at && parser->job->status == TB_OK) {
        size_t plain = tb_starts_with(at, "%%") ? 2 : strcspn(at, "%");
        tb_text_append_bytes(&format, at, plain);
        at += TB_MAX(plain, 1);
        if (plain)
            continue;
        struct conversion conversion = read_conversion(parser->job, &at);
        if (!conversion.letter || !strchr("diouxXfFeEgGaAcsp", conversion.letter) || next == count ||
            conversion.width != TB_MAX(arguments[next].type->width, 1)) {
            tb_refuse(parser, name_at, "printf with a format that does not fit its arguments");
            break;
        }
        write_conversion(&conversion, &format);
        tb_edit_wrap(&parser->editor, arguments[next].first, arguments[next].last,
                     tb_job_format(parser->job, "tb_printed<%s>(", narrowed_type(&conversion)), ")");
        values += conversion.width;
        next++;
    }
    if (next < count)
        tb_refuse(parser, name_at, "printf with a format that does not fit its arguments");
    if (values > MAX_VALUES)
        tb_refuse(parser, name_at, "printf of more than 32 values");
    tb_edit_replace(&parser->editor, name_at, "tb_printf");
    tb_edit_erase(&parser->editor, arguments->first, arguments->last);
    tb_edit_replace(&parser->editor, arguments->first, tb_job_take(parser->job, &format));
}
