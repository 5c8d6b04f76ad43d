/* reads.h: the READs that wait for one history. Sessions take turns, and so do the reads of a session. A
 * subscription has at most one here, since it waits for its page and cancels it when it ends. On the
 * retention's thread. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "history/retention.h"

typedef struct {
    cgw_ipc *ipc;
    cgw_list sessions; /* whose turn is next comes first */
    cgw_map by_session, by_ticket;
} cgw_reads;

void cgw_reads_init(cgw_reads *reads, cgw_ipc *ipc);
/* Takes the request. */
void cgw_reads_add(cgw_reads *reads, cgw_router_request *request);
/* Drops a read without an answer, if it still waits. */
void cgw_reads_cancel(cgw_reads *reads, cgw_read_ticket ticket);
/* Goes on with them for about a slice. True if some are left. */
bool cgw_reads_work(cgw_reads *reads, cgw_retention *retention);
/* Answers each as cgw_replay_give_up does. Leaves `reads` usable, and with nothing to free. */
void cgw_reads_give_up(cgw_reads *reads);
