/* move.h: where a replay starts for a cursor that another history gave out, and whether it can be proved that
 * nothing is missing. docs/delivery.md has the reasoning. On the retention's thread. */
#pragma once

#include "history/retention.h"

enum {
    CGW_REPLAY_OVERLAP_MS = 5000, /* how long before its time a cursor starts, if that is only a guess */
    CGW_CLOCK_SKEW_MS = 10000, /* the most by which two gateways' clocks differ, where a proof needs them */
};

typedef struct {
    uint64_t after;
    bool recovered; /* if the messages after `after` are still retained */
    bool is_early;  /* the cursor's message may be yet to come, so the rest says nothing */
    cgw_overlap overlap;
} cgw_move;

/* Spends from `*work`. False: the search goes on, and has noted its progress in `read`. */
bool cgw_move_locate(cgw_retention *retention, cgw_read *read, int64_t *work, cgw_move *out);
