/* Child processes that never outlive this one. */
#ifndef TB_RUNNER_CHILD_H
#define TB_RUNNER_CHILD_H

#include <sys/types.h>

enum { TB_CHILD_CANNOT_EXEC = 127 }; /* The exit code that shells give it. */

/* Like fork. The child leads a process group, so that the terminal's Ctrl-C does not reach it and one signal reaches
 * all that it starts. It reads nothing, and prints to `output`. The kernel kills the whole group when this process
 * ends, or closes `*lifeline`, which is -1 after a failure. */
pid_t tb_child_fork(int output, int *lifeline);

#endif
