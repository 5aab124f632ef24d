/* Most changes to bytes leave JSON that does not parse, so half of the changes here are to whole values. */
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size_bytes, size_t limit_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t limit_bytes, unsigned seed);

struct span {
    size_t start;
    size_t end;
};

/* Where the comma or the bracket after the item at `at` is. */
static size_t end_of_item(const uint8_t *data, size_t size_bytes, size_t at)
{
    bool quoted = false;
    for (int depth = 0; at < size_bytes; at++) {
        if (quoted && data[at] == '\\')
            at++;
        else if (data[at] == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (data[at] == '[' || data[at] == '{') - (data[at] == ']' || data[at] == '}');
        if (at >= size_bytes || depth < 0 || (depth == 0 && !quoted && data[at] == ','))
            break;
    }
    return TB_MIN(at, size_bytes);
}

/* The item after the next of `openers` from a random place on. It may start inside a string: no harm is done. */
static struct span pick(const uint8_t *data, size_t size_bytes, const char *openers, unsigned *seed)
{
    size_t at = (size_t)rand_r(seed) % size_bytes;
    while (at < size_bytes && !strchr(openers, data[at++]))
        continue;
    return (struct span){at, end_of_item(data, size_bytes, at)};
}

static void append_span(struct tb_text *text, const uint8_t *data, struct span span)
{
    tb_text_append_bytes(text, data + span.start, span.end - span.start);
}

/* Gives the span that `text` is to replace. */
static struct span change(const uint8_t *data, size_t size_bytes, unsigned *seed, struct tb_text *text)
{
    static const char *const extremes[] = {"null",  "true",   "0",    "-1", "1",  "0.5",  "9223372036854775807",
                                           "1e308", "5e-324", "-0.0", "[]", "{}", "\"\"", "\"<\\u001b|\\n\\u4e2d\""};
    const struct span value = pick(data, size_bytes, ":", seed);
    const struct span item = pick(data, size_bytes, ",[{", seed);
    switch (rand_r(seed) % 5) {
    case 0:
        tb_text_append(text, extremes[(size_t)rand_r(seed) % TB_COUNT(extremes)]);
        return value;
    case 1:
        append_span(text, data, pick(data, size_bytes, ":", seed));
        return value;
    case 2:
        return (struct span){item.start, item.end + (item.end < size_bytes && data[item.end] == ',')};
    default:
        append_span(text, data, rand_r(seed) % 4 ? pick(data, size_bytes, ",[{", seed) : item);
        tb_text_append(text, ",");
        return (struct span){item.start, item.start};
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t limit_bytes, unsigned seed)
{
    if (size_bytes == 0 || rand_r(&seed) % 2)
        return LLVMFuzzerMutate(data, size_bytes, limit_bytes);
    struct tb_text text = {0};
    const struct span old = change(data, size_bytes, &seed, &text);
    const size_t changed_bytes = size_bytes - (old.end - old.start) + text.length;
    if (changed_bytes <= limit_bytes) {
        memmove(data + old.start + text.length, data + old.end, size_bytes - old.end);
        memcpy(data + old.start, text_of(&text), text.length);
        size_bytes = changed_bytes;
    }
    tb_text_release(&text);
    return size_bytes;
}
