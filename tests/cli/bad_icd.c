/* An OpenCL driver that misbehaves as soon as it is loaded, as BAD_ICD says: "crash", "hang", "compile", "exclusive",
 * or nothing at all. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Once the file device.npy exists, only one process may have this loaded, as with a GPU in exclusive mode. */
static void claim_device(void)
{
    int device = open("device.npy", O_RDONLY | O_CLOEXEC);
    if (device >= 0 && flock(device, LOCK_EX | LOCK_NB) != 0) {
        close(creat("refused", 0600));
        _exit(1);
    }
}

/* Waits for a child that never ends, as for a compiler. */
static void compile(void)
{
    if (fork() == 0)
        close(creat("compiling", 0600));
    for (;;)
        pause();
}

__attribute__((constructor)) static void misbehave(void)
{
    const char *fault = getenv("BAD_ICD");
    puts("the bad driver says \033[31mhello");
    if (fault && strcmp(fault, "crash") == 0)
        abort();
    if (fault && strcmp(fault, "exclusive") == 0)
        claim_device();
    if (fault && strcmp(fault, "compile") == 0)
        compile();
    while (fault && strcmp(fault, "hang") == 0)
        pause();
}
