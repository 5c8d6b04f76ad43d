/* ring.h: a history in memory, which history.h opens and drives. Router thread only. */
#pragma once

#include "history/job.h"

cgw_history *cgw_ring_open(cgw_ipc *ipc, const cgw_route *route);
/* A ring has no thread to work for it, so its owner calls this after a read, until it returns false. It goes
 * on with long reads for a while. It also gives the position of the last message. */
bool cgw_ring_work(cgw_history *history, int64_t now_ms, cgw_cursor *stored);
