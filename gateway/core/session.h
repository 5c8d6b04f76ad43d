/* session.h: one client, from its first request to its end, whatever connections it uses meanwhile. The core
 * owns the session, and the protocol that opened it keeps its own state inside. Its worker's thread only. */
#pragma once

#include "access/identity.h"
#include "core/interface.h"

/* `id` may be any bytes. The session may be one that has ended, and that its protocol chose to keep. */
cgw_session *cgw_session_find(cgw_session_manager *manager, cgw_text id, const cgw_session_handler *handler);
/* The protocol's own state: the handler's `data_size` bytes, at first zero. */
void *cgw_session_data(cgw_session *session);
/* A secret, which only its client may learn. */
const char *cgw_session_id(const cgw_session *session);
/* NULL without a token. It is lent until the next event. */
const cgw_identity *cgw_session_identity(const cgw_session *session);
size_t cgw_session_subscription_count(const cgw_session *session);
bool cgw_session_is_replaying(const cgw_session *session);

/* The client was here just now, and may have left a connection that waits for deliveries. A session that is
 * not listening counts as away after a few seconds, and ends after session.expiry. */
void cgw_session_set_listening(cgw_session *session, bool listening);
/* The client has said that it will stay away this long, which is added to session.expiry. */
void cgw_session_set_pause(cgw_session *session, int64_t pause_ms);
/* Broker queues give the messages of a session that is away to others. */
void cgw_session_set_away(cgw_session *session, bool away);
/* Whether it has a connection that takes what needs no confirming, even while it is not listening. */
void cgw_session_set_streaming(cgw_session *session, bool streaming);
void cgw_session_set_transport(cgw_session *session, cgw_transport transport);
/* The handler's `alarm` runs once at this time, which replaces any earlier one. CGW_NEVER cancels it. */
void cgw_session_set_alarm(cgw_session *session, int64_t due_ms);
/* Has the handler's `flush` run at the end of this turn. */
void cgw_session_wake(cgw_session *session);

/* Records an event for a refusal that its protocol gave without asking the core. `name` may be NULL. */
void cgw_session_audit_refusal(cgw_session *session, const char *action, const char *name,
                               cgw_status refusal);

/* Releases all that it holds, and calls the handler's `ended`. It may be freed at once. */
void cgw_session_end(cgw_session *session, cgw_end_reason reason);
/* Frees a session that has ended. */
void cgw_session_forget(cgw_session *session);

/* For the core. The caller has counted it: see quota.h. */
cgw_session *cgw_session_new(cgw_session_manager *manager, const cgw_session_handler *handler,
                             cgw_transport transport);
/* Takes a reference to `identity`, which may be NULL, in place of the one that it has. */
void cgw_session_set_identity(cgw_session *session, cgw_identity *identity);
/* Call it after any deadline of the session has come closer. */
void cgw_session_schedule(cgw_session *session);
