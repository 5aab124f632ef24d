/* The worker's side of the protocol: the only code of the program that loads a driver. */
#ifndef TB_RUNNER_WORKER_H
#define TB_RUNNER_WORKER_H

#include <stdbool.h>

/* Answers the requests that come over `channel` until it is closed. False if it had to stop sooner. */
bool tb_worker_serve(int channel);

#endif
