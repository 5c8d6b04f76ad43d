/* commands.h: what each frame from a client does. Each function completes its call, now or through the core.
 * But for a CONNECT, the client has a session. */
#pragma once

#include "protocol/stomp/client.h"

/* `opening` has the tokens of the HTTP request, and is borrowed. */
void cgw_stomp_connect(cgw_stomp_call *call, const cgw_request *opening, const cgw_session_handler *handler);
void cgw_stomp_disconnect(cgw_stomp_call *call);
void cgw_stomp_subscribe(cgw_stomp_call *call);
void cgw_stomp_unsubscribe(cgw_stomp_call *call);
void cgw_stomp_send(cgw_stomp_call *call);
void cgw_stomp_ack(cgw_stomp_call *call);
void cgw_stomp_nack(cgw_stomp_call *call);

/* The token in a frame's Authorization header, or absent text. */
cgw_text cgw_stomp_token(const cgw_stomp_frame *frame);
