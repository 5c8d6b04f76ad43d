/* replay.h: answers a READ from a ledger, with a bounded amount of work. On the ledger's thread. */
#pragma once

#include "history/retention.h"

enum {
    CGW_REPLAY_LOOKS_MAX = 1024,  /* messages looked at in one step of a read */
    CGW_REPLAY_OVERLAP_MS = 5000, /* how long before its time another gateway's cursor starts */
};

/* True: the PAGE is posted and `letter` is freed. False: the search for where FROM_LAST starts goes on, and
 * has noted its progress in `letter`; let other work run, then call again. */
bool cgw_replay_answer(cgw_ledger *ledger, cgw_post *post, cgw_letter *letter, int64_t now_ms);
/* For a history that cannot be read: posts an empty PAGE that is not recovered, and frees `letter`. */
void cgw_replay_give_up(cgw_post *post, cgw_letter *letter);
