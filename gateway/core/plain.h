/* plain.h: Server-Sent Events for clients that speak no Bayeux. The stream is a session that never connects
 * and ends with its connection. */
#pragma once

#include "core/session.h"

/* Admits and subscribes. False while it waits. */
bool cgw_plain_open(cgw_exchange *exchange);
void cgw_plain_add_event(cgw_session *session, cgw_output *output, cgw_parcel *parcel);
/* Does nothing to any other session. */
void cgw_plain_free(cgw_session *session);
