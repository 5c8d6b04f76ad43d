/* replay.h: answers a READ from a retention, with a bounded amount of work. On the retention's thread. */
#pragma once

#include "history/retention.h"

/* Spends from `*work`. True: the PAGE is posted and `request` is freed. False: the retention is behind, or
 * the search for where the replay starts goes on and has noted its progress in `request`; let other work run,
 * then call again. */
bool cgw_replay_answer(cgw_retention *retention, cgw_ipc *ipc, cgw_router_request *request, int64_t *work);
/* Answers at once if that takes only a little work. Otherwise posts nothing, and returns false. */
bool cgw_replay_answer_if_brief(cgw_retention *retention, cgw_ipc *ipc, cgw_router_request *request);
/* For a history that cannot be read: posts an empty PAGE that is not recovered, and frees `request`. */
void cgw_replay_give_up(cgw_ipc *ipc, cgw_router_request *request);
