/* claims.h: judges what a signed token or an introspection answer says, once it is known to come from its
 * provider. No clock and no I/O; times are since 1970. An `err` says what was found and expected. */
#pragma once

#include <jansson.h>

#include "access/identity.h"
#include "config/config.h"

/* How far the issuer's clock may be ahead of ours. `exp` has no allowance, as the session ends then. */
enum { CGW_CLOCK_ALLOWANCE_MS = 30000 };

typedef enum {
    CGW_TOKEN_GOOD,
    CGW_TOKEN_MALFORMED,
    CGW_TOKEN_NO_KEY, /* none of the known keys signed it; newer ones may have */
    CGW_TOKEN_TOO_OLD,
    CGW_TOKEN_UNFIT, /* from its provider, but not for us, not for this, or not yet */
} cgw_token_result;

/* A JSON object, as text and as a tree. */
typedef struct {
    cgw_text text;
    json_t *tree;
} cgw_claims;

/* Borrows `json`. Release `tree` with json_decref; it is NULL after a failure. */
bool cgw_claims_parse(cgw_claims *claims, cgw_text json, cgw_error *err);
/* The member's contents, or NULL if it is no string. */
const char *cgw_claims_string(const cgw_claims *claims, const char *name);
/* Says that the claim `name` is not as `expected`, and is false. */
bool cgw_claims_refuse(const cgw_claims *claims, const char *name, const char *expected, cgw_error *err);

/* Each sets `*identity` if the token is good. */
cgw_token_result cgw_claims_judge_access(const cgw_claims *claims, const cgw_provider *provider,
                                         int64_t now_ms, cgw_identity **identity, cgw_error *err);
/* By OpenID Connect Back-Channel Logout 1.0. ipc/worker_auth.h says what the identity holds. */
cgw_token_result cgw_claims_judge_logout(const cgw_claims *claims, const cgw_jwt_config *config,
                                         int64_t now_ms, cgw_identity **identity, cgw_error *err);
/* For the answer of `auth.introspection` about `token`. It is malformed if it says neither yes nor no. */
cgw_token_result cgw_claims_judge_answer(cgw_text answer, const char *token, const cgw_auth_config *auth,
                                         int64_t now_ms, cgw_identity **identity, cgw_error *err);
