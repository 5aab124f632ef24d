/* An OpenCL driver that misbehaves as soon as it is loaded, as BAD_ICD says: "crash", "hang", or nothing at all. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void misbehave(void)
{
    const char *fault = getenv("BAD_ICD");
    puts("the bad driver says \033[31mhello");
    if (fault && strcmp(fault, "crash") == 0)
        abort();
    while (fault && strcmp(fault, "hang") == 0)
        pause();
}
