#include "runtime/recording.h"

static enum tb_status record_lane(struct tb_replay *replay, struct tb_lanes *lanes, int lane, tb_enqueue *enqueue,
                                  void *context, struct tb_error *error)
{
    struct tb_queue *queue = NULL;
    enum tb_status status = tb_lanes_queue(lanes, lane, &queue, error);
    if (status == TB_OK)
        status = lanes->backend->record_begin(queue, error);
    if (status != TB_OK)
        return status;
    status = enqueue(context, lane, error);
    enum tb_status ended = lanes->backend->record_end(queue, &replay->recordings[lane], status == TB_OK ? error : NULL);
    return status == TB_OK ? ended : status;
}

static enum tb_status record(struct tb_replay *replay, struct tb_lanes *lanes, int lane_count, tb_enqueue *enqueue,
                             void *context, struct tb_error *error)
{
    /* Nothing runs yet, so what the lanes count meanwhile belongs to each replay. */
    const struct tb_counters before = lanes->counters;
    lanes->counters = (struct tb_counters){0};
    enum tb_status status = TB_OK;
    for (int lane = 0; status == TB_OK && lane < lane_count; lane++)
        status = record_lane(replay, lanes, lane, enqueue, context, error);
    replay->counted = lanes->counters;
    replay->lane_count = lane_count;
    lanes->counters = before;
    if (status != TB_OK)
        tb_replay_drop(replay, lanes);
    return status;
}

enum tb_status tb_replay_run(struct tb_replay *replay, struct tb_lanes *lanes, int lane_count, tb_enqueue *enqueue,
                             void *context, struct tb_error *error)
{
    enum tb_status status = replay->lane_count ? TB_OK : record(replay, lanes, lane_count, enqueue, context, error);
    for (int lane = 0; status == TB_OK && lane < lane_count; lane++) {
        struct tb_queue *queue = NULL;
        status = tb_lanes_queue(lanes, lane, &queue, error);
        if (status == TB_OK)
            status = lanes->backend->replay(queue, replay->recordings[lane], error);
    }
    lanes->counters.bytes_up += replay->counted.bytes_up;
    lanes->counters.bytes_down += replay->counted.bytes_down;
    lanes->counters.launches += replay->counted.launches;
    return status;
}

void tb_replay_drop(struct tb_replay *replay, const struct tb_lanes *lanes)
{
    for (int lane = 0; lane < replay->lane_count; lane++)
        if (replay->recordings[lane])
            lanes->backend->recording_destroy(replay->recordings[lane]);
    *replay = (struct tb_replay){0};
}
