/* ring.h: a history in memory, with the contracts of history.h. Router thread only. Private to history/. */
#pragma once

#include "history/job.h"

cgw_history *cgw_ring_open(cgw_ipc *ipc, const cgw_route *route);
bool cgw_ring_work(cgw_history *history, int64_t now_ms, cgw_cursor *stored);
