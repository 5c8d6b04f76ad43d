/* token.h: tokens, however they come: in `ext`, as a bearer, or in a cookie. Each call returns false while a
 * token is being verified. Without `auth.jwt`, tokens are ignored. */
#pragma once

#include "core/exchange.h"

/* For a new session. The identity, which is NULL without a token, is lent until the exchange goes on. */
bool cgw_token_identify(cgw_exchange *exchange, cgw_text ext, cgw_identity **identity, cgw_refusal *refusal);
/* The request's tokens need no further check for this session. */
void cgw_token_remember(cgw_exchange *exchange, cgw_session *session, cgw_text ext);
/* A good token for the same user renews the session. Any other changes nothing. */
bool cgw_token_renew(cgw_exchange *exchange, cgw_session *session, cgw_text ext);
