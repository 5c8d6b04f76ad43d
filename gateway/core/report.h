/* report.h: what an operator can learn about a worker's sessions, live and recently ended. Private to core/.
 */
#pragma once

#include "core/session_state.h"

/* Logs the end of a session and keeps a record. Call it while the session still has its outbox. */
void cgw_report_ending(const cgw_session *session, cgw_end_reason reason);
/* Answers an INSPECT. */
void cgw_report_sessions(cgw_session_manager *manager, const cgw_admin_event *event);
/* Takes `json`. */
void cgw_report_send(cgw_session_manager *manager, const cgw_admin_event *question, char *json);
void cgw_report_free(cgw_session_manager *manager);
