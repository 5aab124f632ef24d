/* Recording the lanes' commands once, and replaying them. */
#ifndef TB_RUNTIME_RECORDING_H
#define TB_RUNTIME_RECORDING_H

#include "runtime/lanes.h"

/* Starts zeroed. */
struct tb_replay {
    int lane_count; /* 0 until it is recorded. */
    struct tb_recording *recordings[TB_MAX_LANES];
    struct tb_counters counted; /* What one replay adds. */
};

/* Enqueues one lane's uploads, launches and downloads, and waits for nothing. */
typedef enum tb_status tb_enqueue(void *context, int lane, struct tb_error *error);

/* Enqueues the recording, which `enqueue` first makes if there is none. The lanes are idle and plain. */
enum tb_status tb_replay_run(struct tb_replay *replay, struct tb_lanes *lanes, int lane_count, tb_enqueue *enqueue,
                             void *context, struct tb_error *error);
void tb_replay_drop(struct tb_replay *replay, const struct tb_lanes *lanes);

#endif
