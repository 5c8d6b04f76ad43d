/* report.h: what an operator can learn about sessions, live and recently ended. */
#pragma once

#include "core/session.h"

/* Logs the end of a session and keeps a record. Call it while the session still has its queue. */
void cgw_report_ending(const cgw_session *session);
/* Answers an INSPECT. */
void cgw_report_sessions(cgw_hub *hub, const cgw_letter *letter);
/* Takes `json`. */
void cgw_report_send(cgw_hub *hub, const cgw_letter *question, char *json);
void cgw_report_free(cgw_hub *hub);
