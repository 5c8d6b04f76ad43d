/* report.h: what an operator can learn of a session, live or just ended. Private to core/. */
#pragma once

#include "core/session_state.h"

/* NULL if it is anonymous. */
static inline const char *cgw_report_user(const cgw_session *session)
{
    return session->identity ? session->identity->user : NULL;
}

static inline size_t cgw_report_queued(const cgw_session *session)
{
    return (size_t)session->outbox.waiting.count + session->outbox.unconfirmed.count;
}

/* A SESSION of worker_admin.h, for the caller to free. One that `is_brief` lists fewer long names. */
char *cgw_report_live(const cgw_session *session, const char *position, bool is_brief);
/* Logs the end of a session and keeps a record. Call it while the session still has its outbox. */
void cgw_report_ending(const cgw_session *session, cgw_end_reason reason);
/* Sends the REPORT that answers a question. Takes `json`. */
void cgw_report_post(cgw_session_manager *manager, uint64_t id, bool for_peer, char *json);
void cgw_report_free(cgw_session_manager *manager);
