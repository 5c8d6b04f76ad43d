/* calls.h: turns a handshake, subscribe, unsubscribe or publish into its call on the core. */
#pragma once

#include "core/admission.h"
#include "protocol/bayeux/client.h"

/* The tokens of a message: in its `ext`, as its request's bearer, and in the cookie. */
cgw_tokens cgw_tokens_of(const cgw_request *request, const cgw_envelope *message);
void cgw_call_handshake(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                        cgw_completion *completion);
void cgw_handshake_reply(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                         const cgw_result *result, cgw_output *output);

void cgw_call_subscribe(cgw_session *session, const cgw_envelope *message, cgw_completion *completion);
cgw_status cgw_call_unsubscribe(cgw_session *session, const cgw_envelope *message);
/* The message's channel is valid. One on the notice channel is a settlement. */
void cgw_call_publish(cgw_session *session, const cgw_envelope *message, cgw_completion *completion);
void cgw_call_publish_sessionless(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                                  cgw_completion *completion);
