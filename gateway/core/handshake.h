/* handshake.h: lets clients in. Each call returns false while a token is being verified. */
#pragma once

#include "core/exchange.h"

bool cgw_handshake_run(cgw_exchange *exchange, const cgw_envelope *request);
/* Checks the limits and the token. Gives a new session, or NULL and the refusal. */
bool cgw_handshake_admit(cgw_exchange *exchange, cgw_text ext, cgw_session **session, cgw_refusal *refusal);
