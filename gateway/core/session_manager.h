/* session_manager.h: one worker's core: its sessions, their subscriptions and their outboxes. The worker
 * makes it, gives it events and flushes it; protocols use admission.h, session.h, subscribe.h, publish.h and
 * outbox.h. It knows no wire protocol and no socket, and reads no clock. That worker's thread only. */
#pragma once

#include "base/clock.h"
#include "core/interface.h"
#include "ipc/ipc.h"

/* Takes a reference to `config`. The caller keeps `now` current. */
cgw_session_manager *cgw_session_manager_new(const cgw_now *now, cgw_ipc *ipc, unsigned worker,
                                             cgw_config *config);
/* Once no call is waiting. Ends the sessions that are left. Accepts NULL. */
void cgw_session_manager_free(cgw_session_manager *manager);

/* Borrows an event from main, the router, auth, admin or the keeper, or a BROADCAST or SHED from another
 * worker. */
void cgw_session_manager_read(cgw_session_manager *manager, const cgw_event *event);
/* Fires the timers, and has protocols write what this turn has queued, so a burst shares its responses. */
void cgw_session_manager_flush(cgw_session_manager *manager);
/* When the next flush is due, on the monotonic clock, or CGW_NEVER. */
int64_t cgw_session_manager_due_ms(const cgw_session_manager *manager);
/* Whether a drain has begun; and whether it has released every session and completed every call. */
bool cgw_session_manager_is_draining(const cgw_session_manager *manager);
bool cgw_session_manager_is_drained(const cgw_session_manager *manager);

/* Valid until the next event. */
const cgw_config *cgw_session_manager_config(const cgw_session_manager *manager);
/* Counts, in the metrics, a refusal that a protocol has given to a client. */
void cgw_session_manager_count_refusal(cgw_session_manager *manager, cgw_status refusal);
/* Records an event for a request that was refused before it reached the core, which records its own. */
void cgw_session_manager_audit_refusal(cgw_session_manager *manager, const struct in6_addr *address,
                                       cgw_status refusal);
/* Nobody waits for the call any more, so `done` will not run. Does nothing to one that is complete. */
void cgw_completion_cancel(cgw_completion *completion);
