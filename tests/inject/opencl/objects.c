/* Handles, leaks and broken rules. */
#include "mock.h"

#include "../violation.h"

#include <stdlib.h>
#include <string.h>

static _Atomic long live_objects;

void mock_require(bool condition, const char *rule)
{
    if (!condition)
        exit_for_violation("mock libOpenCL", "TB_MOCK_OPENCL_VIOLATIONS", rule);
}

void *mock_create(enum mock_kind kind, size_t size_bytes, cl_int outcome, cl_int *code)
{
    *code = outcome;
    if (outcome != CL_SUCCESS)
        return NULL;
    struct mock_object *object = calloc(1, size_bytes);
    mock_require(object, "the mock itself could not allocate");
    object->kind = kind;
    object->references = 1;
    live_objects++;
    return object;
}

void *mock_check(void *handle, enum mock_kind kind)
{
    mock_require(handle && ((struct mock_object *)handle)->kind == kind, "a handle is released, or of another kind");
    return handle;
}

void *mock_retain(void *handle, enum mock_kind kind)
{
    ((struct mock_object *)mock_check(handle, kind))->references++;
    return handle;
}

void mock_release(void *handle, enum mock_kind kind)
{
    struct mock_object *object = mock_check(handle, kind);
    if (--object->references > 0)
        return;
    explicit_bzero(object, sizeof *object);
    free(object);
    live_objects--;
}

__attribute__((destructor)) static void refuse_leaks(void)
{
    mock_require(live_objects == 0, "a handle outlives the process");
}

cl_int mock_answer(cl_int outcome, const void *answer, size_t answer_bytes, size_t room_bytes, void *room,
                   size_t *size_bytes)
{
    if (outcome != CL_SUCCESS)
        return outcome;
    if (room && room_bytes < answer_bytes)
        return CL_INVALID_VALUE;
    if (room)
        memcpy(room, answer, answer_bytes);
    if (size_bytes)
        *size_bytes = answer_bytes;
    return CL_SUCCESS;
}
