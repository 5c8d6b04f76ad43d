/* history.h: the recent messages of one route, in a ring in memory or in SQLite. Router thread only, and no
 * call waits for the disk. A durable history says what it has stored in a cgw_store_event; one in memory has
 * stored it when the call returns. */
#pragma once

#include "history/ring.h"
#include "history/store.h"

/* A durable route's history lives in `store`, under its channel template; a changed address or selector
 * marks a gap. Any other lives in memory, and `store` may be NULL. */
cgw_history *cgw_history_open(cgw_ipc *ipc, cgw_store *store, const cgw_route *route);
/* What was appended is still written, if it can be; reads that are waiting are given up. */
void cgw_history_close(cgw_history *history);
void cgw_history_set_limits(cgw_history *history, const cgw_history_limits *limits);

/* Takes a reference to `message`, whose cursor follows the last one appended, or else the position that the
 * history first reported. The caller bounds what is not yet stored, by link credit. A durable history commits
 * `checkpoint` with the message. With a NULL message it commits only that, and reports nothing. */
void cgw_history_append(cgw_history *history, cgw_message *message, const cgw_checkpoint *checkpoint);
/* Messages may be missing after the last one appended, so no earlier or equal cursor is `recovered`,
 * unless its time is later than `now_ms` (since 1970). */
void cgw_history_mark_gap(cgw_history *history, int64_t now_ms);
/* For a new history that was filled from another gateway's: the gap was over by `time_ms`, and what has been
 * appended since it was marked is all that came after. */
void cgw_history_backdate_gap(cgw_history *history, int64_t time_ms);
/* Takes a READ request, and posts its PAGE to the worker. */
void cgw_history_read(cgw_history *history, cgw_router_request *read, int64_t now_ms);
/* If the read still waits, it is dropped and gets no PAGE. */
void cgw_history_cancel_read(cgw_history *history, cgw_read_ticket ticket);
/* Applies the age limit; call it about once a second. `monotonic_ms` is by the clock of `received_us`. */
void cgw_history_tick(cgw_history *history, int64_t now_ms, int64_t monotonic_ms);
