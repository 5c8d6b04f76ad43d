/* connect.h: /meta/connect and /meta/disconnect. A session has at most one held connect. */
#pragma once

#include "core/session.h"

/* Confirms what the connect vouches for. Then holds it, or leaves it for the exchange to answer last. */
void cgw_connect_run(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request);
/* Refuses a connect for a session that has ended, which it then frees, or for none (NULL). */
void cgw_connect_refuse(cgw_hub *hub, cgw_output *output, cgw_session *ended, const cgw_envelope *request);
/* Answers the connect that cgw_connect_run left to the exchange, if any. */
void cgw_connect_finish(cgw_exchange *exchange);
void cgw_disconnect_run(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request);

/* Each way in which a held connect can end. The last two do nothing if there is none. */
void cgw_connect_answer_held(cgw_session *session);
void cgw_connect_abandon(cgw_session *session);   /* its line is gone */
void cgw_connect_supersede(cgw_session *session); /* the queue is left for a newer one */
void cgw_connect_end_held(cgw_session *session);  /* the session has ended */
