/* Picking a group size where the user gave none. */
#ifndef TB_RUNTIME_GROUPS_H
#define TB_RUNTIME_GROUPS_H

#include "backends/backend.h"

struct tb_group_request {
    const struct tb_device_info *device;
    const struct tb_kernel_facts *kernel;
    int64_t items[3];   /* In one launch; none is 0. */
    int64_t divides[3]; /* A size that divides this leaves no idle item in any launch. */
    bool may_pad;       /* Idle items may fill the last group. */
};

/* Returns true if the size that it picked needs such padding. */
bool tb_group_pick(const struct tb_group_request *request, size_t local[3]);

#endif
