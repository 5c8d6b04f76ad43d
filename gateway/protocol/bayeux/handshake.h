/* handshake.h: /meta/handshake, which opens a session. */
#pragma once

#include "core/admission.h"
#include "protocol/bayeux/client.h"

/* The tokens of a message: in its `ext`, as its request's bearer, and in the cookie. */
cgw_tokens cgw_tokens_of(const cgw_request *request, const cgw_envelope *message);
void cgw_handshake_begin(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                         cgw_completion *completion);
void cgw_handshake_reply(cgw_peer *peer, const cgw_request *request, const cgw_envelope *message,
                         const cgw_result *result, cgw_output *output);
