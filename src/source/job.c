#include "source/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The last two stop what doubles at each level, in number or in length, before it takes the host's memory. */
enum { MAX_DEPTH = 256, MAX_TOKENS = 6000000, MAX_TEXT_MIB = 64 };

static const char *format_list(struct tb_job *job, const char *format, va_list arguments) TB_PRINTF(2, 0);

static const char *format_list(struct tb_job *job, const char *format, va_list arguments)
{
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    if (length < 0) {
        job->status = TB_NO_MEMORY;
        return "";
    }
    const char *copy = tb_job_copy(job, text, (size_t)length);
    free(text);
    return copy;
}

const char *tb_job_format(struct tb_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(job, format, arguments);
    va_end(arguments);
    return text;
}

void tb_job_fail(struct tb_job *job, struct tb_source_place place, const char *format, ...)
{
    if (job->status != TB_OK)
        return;
    job->status = TB_BUILD_FAILED;
    va_list arguments;
    va_start(arguments, format);
    const char *cause = format_list(job, format, arguments);
    va_end(arguments);
    job->message = place.line ? tb_job_format(job, "%s:%d: %s", place.file, place.line, cause)
                              : tb_job_format(job, "%s: %s", place.file, cause);
}

enum tb_status tb_job_report(const struct tb_job *job, struct tb_error *error)
{
    if (job->status == TB_NO_MEMORY)
        return tb_error_no_memory(error);
    return job->status == TB_OK ? TB_OK : tb_error_set(error, job->status, "%s", job->message);
}

void *tb_job_alloc(struct tb_job *job, size_t count, size_t item_bytes)
{
    void *items = tb_arena_alloc(job->arena, count, item_bytes);
    if (!items)
        job->status = TB_NO_MEMORY;
    return items;
}

const char *tb_job_copy(struct tb_job *job, const char *bytes, size_t size_bytes)
{
    const char *copy = tb_arena_copy(job->arena, bytes, size_bytes);
    if (!copy)
        job->status = TB_NO_MEMORY;
    return copy ? copy : "";
}

const char *tb_job_take(struct tb_job *job, struct tb_text *text)
{
    if (text->failed)
        job->status = TB_NO_MEMORY;
    const char *copy = tb_job_copy(job, text->data, text->length);
    tb_text_release(text);
    return copy;
}

bool tb_job_count(struct tb_job *job, struct tb_source_place place, size_t tokens, size_t text_bytes)
{
    job->made.tokens += tokens;
    job->made.text_bytes += text_bytes;
    const bool too_many = job->made.tokens > MAX_TOKENS;
    if (!too_many && job->made.text_bytes <= (size_t)MAX_TEXT_MIB << 20)
        return true;
    job->overgrown |= job->status == TB_OK;
    tb_job_fail(job, place, "with its macros and includes expanded, the source passes the limit of %d %s",
                too_many ? MAX_TOKENS : MAX_TEXT_MIB, too_many ? "tokens" : "MiB");
    return false;
}

bool tb_job_enter(struct tb_job *job, struct tb_source_place place)
{
    if (job->depth == MAX_DEPTH)
        tb_job_fail(job, place, "nested more than %d deep", MAX_DEPTH);
    if (job->status != TB_OK)
        return false;
    job->depth++;
    return true;
}

void tb_job_leave(struct tb_job *job)
{
    job->depth--;
}
