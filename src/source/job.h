/* The memory and the outcome of one piece of work on a source. The first failure is kept and later ones are dropped,
 * so code goes on with harmless values, loops test `status`, and the caller looks once at the end. */
#ifndef TB_SOURCE_JOB_H
#define TB_SOURCE_JOB_H

#include "base/memory.h"
#include "base/text.h"

/* Starts zeroed but for `arena`, which owns everything that the job makes. */
struct tb_job {
    struct tb_arena *arena;
    enum tb_status status; /* TB_OK, TB_BUILD_FAILED or TB_NO_MEMORY. */
    const char *message;   /* With TB_BUILD_FAILED: "FILE:LINE: cause". */
    bool overgrown;        /* It failed because macros or includes went on and on. */
    struct {
        size_t tokens;
        size_t text_bytes;
    } made;
    int depth;
};

struct tb_source_place {
    const char *file;
    int line;
};

void tb_job_fail(struct tb_job *job, struct tb_source_place place, const char *format, ...) TB_PRINTF(3, 4);
/* Gives the job's status, and its message if it failed. */
enum tb_status tb_job_report(const struct tb_job *job, struct tb_error *error);

/* Zeroed. NULL if memory ran out. */
void *tb_job_alloc(struct tb_job *job, size_t count, size_t item_bytes);
/* These three give "" if memory ran out. `take` releases `text`. */
const char *tb_job_copy(struct tb_job *job, const char *bytes, size_t size_bytes);
const char *tb_job_take(struct tb_job *job, struct tb_text *text);
const char *tb_job_format(struct tb_job *job, const char *format, ...) TB_PRINTF(2, 3);

/* Counts what the job makes, and is false once that is too much. */
bool tb_job_count(struct tb_job *job, struct tb_source_place place, size_t tokens, size_t text_bytes);

/* Bounds recursion. If `enter` is true, `leave` must follow; it is false once the job has failed. */
bool tb_job_enter(struct tb_job *job, struct tb_source_place place);
void tb_job_leave(struct tb_job *job);

#endif
