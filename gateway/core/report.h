/* report.h: what an operator can learn of a worker's sessions, live and just ended. Private to core/. */
#pragma once

#include "core/session_state.h"

/* Logs the end of a session and keeps a record. Call it while the session still has its outbox. */
void cgw_report_ending(const cgw_session *session, cgw_end_reason reason);
/* The JSON that answers an INSPECT, for the caller to free. */
char *cgw_report_sessions(const cgw_session_manager *manager, const char *query);
void cgw_report_free(cgw_session_manager *manager);
