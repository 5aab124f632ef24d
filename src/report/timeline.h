#ifndef TB_REPORT_TIMELINE_H
#define TB_REPORT_TIMELINE_H

#include "tbench.h"

/* The commands of one pass, for --trace. Starts zeroed. */
struct tb_timeline {
    bool taken;
    bool unreplayed;               /* The case's timed passes replay a recording, which this pass could not. */
    struct tb_trace_event *events; /* Each one's `tag` is its thread. The earliest starts at 0. */
    size_t count;
    size_t left_out; /* Later commands, for which there was no room. */
};

#endif
