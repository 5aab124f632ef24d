#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Ends a message that filled its buffer with an ellipsis, without splitting a UTF-8 sequence. */
static void mark_cut(struct tb_error *error)
{
    size_t end = sizeof error->message - sizeof "...";
    while (end > 0 && ((unsigned char)error->message[end] & 0xC0) == 0x80)
        end--;
    memcpy(error->message + end, "...", sizeof "...");
}

static void store(struct tb_error *error, const char *cause, const char *format, va_list args) TB_PRINTF(3, 0);

/* Works on a copy, since the arguments may point into the old message. */
static void store(struct tb_error *error, const char *cause, const char *format, va_list args)
{
    struct tb_error next;
    const size_t room = sizeof next.message;
    int written = vsnprintf(next.message, room, format, args);
    size_t length = written < 0 ? 0 : (size_t)written;
    if (cause && length < room)
        length += (size_t)snprintf(next.message + length, room - length, ": %s", cause);
    if (length >= room)
        mark_cut(&next);
    else
        next.message[length] = '\0';
    memcpy(error->message, next.message, strlen(next.message) + 1);
}

void tb_error_write(struct tb_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    store(error, NULL, format, args);
    va_end(args);
}

void tb_error_prefix(struct tb_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    store(error, error->message, format, args);
    va_end(args);
}
