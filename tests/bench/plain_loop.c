/* Usage: plain_loop COUNT
 *
 * The baseline for filling and checking: what fill_and_check.json does, as one thread of plain C. */
#include <stdint.h>
#include <stdlib.h>

static float value_at(int64_t i)
{
    return (float)(2.5 * (double)(i % 1000) + 1);
}

int main(int argc, char **argv)
{
    const int64_t count = argc == 2 ? strtoll(argv[1], NULL, 10) : 0;
    float *data = count > 0 ? malloc((size_t)count * sizeof *data) : NULL;
    if (!data)
        return 2;
    for (int64_t i = 0; i < count; i++)
        data[i] = value_at(i);
    __asm__ volatile("" : : "r"(data) : "memory"); /* So that the compiler cannot tell what the check will find. */
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        wrong += data[i] != value_at(i);
    free(data);
    return wrong != 0;
}
