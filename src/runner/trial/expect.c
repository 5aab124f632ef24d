/* The `expect` step: in blocks and on all cores, so that a large array needs no second copy. */
#include "base/parallel.h"
#include "runner/trial/compare.h"
#include "runner/trial/steps.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK = 4096,           /* Expected values that a thread holds at once. */
    CHUNK_BYTES = 16 << 20, /* Of the device copy that the host holds at once. */
    FEW_SAMPLES = 256       /* Up to this many are read from the device one by one. */
};

struct expectation {
    struct tb_view view;
    int64_t element_bytes;
    int64_t offset;
    int64_t count;
    struct tb_tolerance tolerance;
    struct tb_contents expected;
    struct tb_tally tallies[TB_MAX_PARALLEL];

    /* The elements in hand, and their indices. */
    const char *actual;
    int64_t first;
    const int64_t *indices;
};

static enum tb_status read_tolerance(const struct tb_step *step, const struct tb_scope *scope,
                                     struct tb_tolerance *tolerance, struct tb_error *error)
{
    *tolerance = (struct tb_tolerance){
        .has_bound = step->abs || step->rel, .has_ulp = step->ulp != NULL, .has_l2 = step->l2 != NULL};
    const struct {
        const char *key;
        const struct tb_expr *expr;
        double *value;
    } parts[] = {{"abs", step->abs, &tolerance->abs},
                 {"rel", step->rel, &tolerance->rel},
                 {"ulp", step->ulp, &tolerance->ulp},
                 {"l2", step->l2, &tolerance->l2}};
    for (size_t i = 0; i < TB_COUNT(parts); i++) {
        enum tb_status status = tb_expr_real(parts[i].expr, scope, parts[i].value, error);
        if (status != TB_OK)
            return tb_error_within(error, status, "%s", parts[i].key);
        if (!isfinite(*parts[i].value) || *parts[i].value < 0)
            return tb_error_set(error, TB_INVALID, "%s is %g, which is no tolerance", parts[i].key, *parts[i].value);
    }
    return TB_OK;
}

static enum tb_status read_range(const struct tb_actor *actor, const struct tb_step *step, struct expectation *self,
                                 struct tb_error *error)
{
    struct tb_range range;
    enum tb_status status = tb_step_range(actor, step, &range, error);
    if (status != TB_OK)
        return status;
    const int64_t length = self->view.length;
    if (range.offset < 0 || range.offset > length)
        return tb_error_set(error, TB_RANGE, "offset %" PRId64 " is outside its %" PRId64 " elements", range.offset,
                            length);
    self->offset = range.offset;
    self->count = range.has_count ? range.count : length - range.offset;
    if (self->count < 0 || self->count > length - range.offset)
        return tb_error_set(error, TB_RANGE, "%" PRId64 " elements from offset %" PRId64 " are not within its %" PRId64,
                            self->count, range.offset, length);
    return TB_OK;
}

static enum tb_status compare_piece(void *context, size_t worker, int64_t first, int64_t count, struct tb_error *error)
{
    struct expectation *self = context;
    uint64_t expected[BLOCK];
    for (int64_t at = first; at < first + count; at += BLOCK) {
        const struct tb_pairs pairs = {
            .type = self->view.type,
            .actual = self->actual + at * self->element_bytes,
            .expected = expected,
            .count = TB_MIN(BLOCK, first + count - at),
            .first = self->first + at,
            .indices = self->indices ? self->indices + at : NULL,
        };
        enum tb_status status = pairs.indices
                                    ? tb_contents_write_at(&self->expected, pairs.indices, pairs.count, expected, error)
                                    : tb_contents_write(&self->expected, pairs.first, pairs.count, expected, error);
        if (status != TB_OK)
            return status;
        tb_tally_add(&self->tallies[worker], &pairs, &self->tolerance);
    }
    return TB_OK;
}

static enum tb_status compare_in_hand(struct expectation *self, int64_t count, struct tb_error *error)
{
    return tb_parallel_for(count, tb_contents_grain(&self->expected), compare_piece, self, error);
}

static enum tb_status compare_all(struct expectation *self, struct tb_error *error)
{
    if (self->view.data) {
        self->actual = self->view.data + self->offset * self->element_bytes;
        self->first = self->offset;
        return compare_in_hand(self, self->count, error);
    }
    const int64_t end = self->offset + self->count;
    const int64_t chunk = TB_MIN(self->count, CHUNK_BYTES / self->element_bytes);
    char *held = tb_zeroed((size_t)chunk, (size_t)self->element_bytes);
    enum tb_status status = held ? TB_OK : tb_error_no_memory(error);
    self->actual = held;
    for (self->first = self->offset; status == TB_OK && self->first < end; self->first += chunk) {
        const int64_t count = TB_MIN(chunk, end - self->first);
        status = tb_view_read(&self->view, self->first, count, held, error);
        if (status == TB_OK)
            status = compare_in_hand(self, count, error);
    }
    free(held);
    return status;
}

/* The first, the last, and one from each of equal stretches between them, so that they are distinct and spread. */
static void choose_samples(const struct expectation *self, uint64_t seed, int64_t *indices, int64_t count)
{
    const int64_t stretches = count - 2;
    const int64_t inside = self->count - 2;
    int64_t start = self->offset + 1;
    for (int64_t i = 0; i < stretches; i++) {
        const int64_t width = inside / stretches + (i < inside % stretches);
        const uint64_t key[] = {seed, (uint64_t)i};
        indices[i + 1] = start + (int64_t)((tb_hash(TB_HASH_START, key, sizeof key) >> 16) % (uint64_t)width);
        start += width;
    }
    indices[count - 1] = self->offset + self->count - 1;
    indices[0] = self->offset;
}

static enum tb_status gather(const struct expectation *self, const int64_t *indices, int64_t count, char *out,
                             struct tb_error *error)
{
    const int64_t element_bytes = self->element_bytes;
    const int64_t chunk = self->view.data || count <= FEW_SAMPLES ? 1 : CHUNK_BYTES / element_bytes;
    char *held = tb_zeroed((size_t)TB_MIN(chunk, self->count), (size_t)element_bytes);
    enum tb_status status = held ? TB_OK : tb_error_no_memory(error);
    for (int64_t i = 0; status == TB_OK && i < count;) {
        const int64_t first = indices[i];
        const int64_t end = TB_MIN(first + chunk, self->offset + self->count);
        status = tb_view_read(&self->view, first, end - first, held, error);
        for (; i < count && indices[i] < end; i++)
            memcpy(out + i * element_bytes, held + (indices[i] - first) * element_bytes, (size_t)element_bytes);
    }
    free(held);
    return status;
}

static enum tb_status compare_samples(struct expectation *self, uint64_t seed, int64_t count, struct tb_error *error)
{
    int64_t *indices = tb_zeroed((size_t)count, sizeof *indices);
    char *actual = tb_zeroed((size_t)count, (size_t)self->element_bytes);
    enum tb_status status = indices && actual ? TB_OK : tb_error_no_memory(error);
    if (status == TB_OK) {
        choose_samples(self, seed, indices, count);
        status = gather(self, indices, count, actual, error);
    }
    self->actual = actual;
    self->indices = indices;
    if (status == TB_OK)
        status = compare_in_hand(self, count, error);
    free(indices);
    free(actual);
    return status;
}

/* Sorting needs both sides whole, so it compares them all, whatever the sample. */
static enum tb_status compare_sorted(struct expectation *self, const struct tb_contents_spec *contents,
                                     const struct tb_scope *scope, struct tb_error *error)
{
    const enum tb_type type = self->view.type;
    void *actual = tb_zeroed((size_t)self->count, (size_t)self->element_bytes);
    void *expected = tb_zeroed((size_t)self->count, (size_t)self->element_bytes);
    enum tb_status status = actual && expected ? TB_OK : tb_error_no_memory(error);
    if (status == TB_OK)
        status = tb_view_read(&self->view, self->offset, self->count, actual, error);
    if (status == TB_OK)
        status = tb_contents_produce(contents, scope, type, self->offset, self->count, expected, error);
    if (status == TB_OK) {
        tb_elements_sort(type, actual, self->count);
        tb_elements_sort(type, expected, self->count);
        const struct tb_pairs pairs = {type, actual, expected, self->count, self->offset, NULL};
        tb_tally_add(self->tallies, &pairs, &self->tolerance);
    }
    free(actual);
    free(expected);
    return status;
}

static enum tb_status compare(struct tb_actor *actor, const struct tb_step *step, struct expectation *self,
                              struct tb_error *error)
{
    int64_t samples = INT64_MAX;
    enum tb_status status = tb_expr_whole(step->sample, actor->live, &samples, error);
    if (status != TB_OK)
        return tb_error_within(error, status, "sample");
    if (samples < 1 && self->count > 0)
        return tb_error_set(error, TB_INVALID, "a sample of %" PRId64 " would check nothing", samples);
    if (step->unordered)
        return compare_sorted(self, &step->contents, actor->live, error);
    status = tb_contents_open(&self->expected, &step->contents, actor->live, self->view.type, self->offset, self->count,
                              error);
    if (status == TB_OK && self->count > 0)
        status = samples < self->count ? compare_samples(self, actor->trial->seed, samples, error)
                                       : compare_all(self, error);
    tb_contents_close(&self->expected);
    return status;
}

enum tb_status tb_step_expect(struct tb_actor *actor, const struct tb_step *step, struct tb_error *error)
{
    struct tb_actor_array *array = &actor->arrays[step->array];
    struct expectation self = {.element_bytes = (int64_t)tb_type_size_bytes(array->type)};
    enum tb_status status = tb_actor_view(actor, array, &self.view, error);
    if (status == TB_OK)
        status = read_range(actor, step, &self, error);
    if (status == TB_OK)
        status = read_tolerance(step, actor->live, &self.tolerance, error);
    if (status == TB_OK)
        status = compare(actor, step, &self, error);
    if (status == TB_OK) {
        actor->checks++;
        for (size_t i = 1; i < TB_MAX_PARALLEL; i++)
            tb_tally_merge(self.tallies, &self.tallies[i]);
        status = tb_tally_judge(self.tallies, array->type, &self.tolerance, error);
    }
    if (status == TB_OK)
        return TB_OK;
    return tb_error_within(error, status, "array \"%s\"%s", array->spec->name, step->unordered ? ", sorted" : "");
}
