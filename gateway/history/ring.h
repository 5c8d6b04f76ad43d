/* ring.h: a history in memory, which history.h opens and drives. Router thread only. */
#pragma once

#include "history/job.h"

cgw_history *cgw_ring_open(cgw_ipc *ipc, const cgw_route *route);
/* A ring has no thread to work for it, so its owner asks this after a read, a tick or new limits. */
bool cgw_ring_has_work(cgw_history *history);
/* Does a slice of that work, and returns whether some is left. It also gives the last message's position. */
bool cgw_ring_work(cgw_history *history, int64_t now_ms, cgw_cursor *stored);
/* Gives up its reads, sets `closed`, and has cgw_ring_work let go of its messages. Closing it is then quick.
 */
void cgw_ring_retire(cgw_history *history);
