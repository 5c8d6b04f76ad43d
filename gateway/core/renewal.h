/* renewal.h: a protocol's call to show a session's later tokens. The auth thread verifies them. */
#pragma once

#include "core/interface.h"

/* A good token for the same user renews the session. Any other changes nothing, and is no refusal: it is
 * checked again later, in case its fault passes. */
void cgw_session_renew(cgw_session *session, const cgw_tokens *tokens, cgw_completion *completion);

/* For the core: the tokens that opened the session need no further check. */
void cgw_renewal_remember(cgw_session *session, const cgw_tokens *tokens);
