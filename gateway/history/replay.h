/* replay.h: answers a READ from a retention, with a bounded amount of work. On the retention's thread. */
#pragma once

#include "history/retention.h"

enum {
    CGW_REPLAY_LOOKS_MAX = 1024,  /* messages looked at in one step of a read */
    CGW_REPLAY_OVERLAP_MS = 5000, /* how long before its time another gateway's cursor starts */
};

/* True: the PAGE is posted and `request` is freed. False: the search for where FROM_LAST starts goes on, and
 * has noted its progress in `request`; let other work run, then call again. */
bool cgw_replay_answer(cgw_retention *retention, cgw_ipc *ipc, cgw_router_request *request, int64_t now_ms);
/* For a history that cannot be read: posts an empty PAGE that is not recovered, and frees `request`. */
void cgw_replay_give_up(cgw_ipc *ipc, cgw_router_request *request);
