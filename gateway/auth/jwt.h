/* jwt.h: checking and making JSON Web Tokens. No clock and no I/O. */
#pragma once

#include "access/identity.h"
#include "auth/keys.h"
#include "config/config.h"

enum {
    CGW_TOKEN_MAX = 16 << 10, /* bytes */
    /* How far the issuer's clock may be ahead of ours. `exp` has no allowance, as the session ends then. */
    CGW_CLOCK_ALLOWANCE_MS = 30000,
};

typedef enum {
    CGW_JWT_GOOD,
    CGW_JWT_MALFORMED,
    CGW_JWT_NO_KEY, /* none of these keys signed it; newer ones may have */
    CGW_JWT_EXPIRED,
    CGW_JWT_UNFIT, /* well signed, but not for us, or not yet */
} cgw_jwt_result;

/* Sets `*identity` if the token is good. Otherwise `err` gives what was expected and what was found, and
 * never the token. `now_ms` is since 1970. */
cgw_jwt_result cgw_jwt_verify(const char *token, const cgw_keys *keys, const cgw_jwt_config *config,
                              int64_t now_ms, cgw_identity **identity, cgw_error *err);

/* A token that `config`, which has a secret, accepts. `claims` is JSON text from a person, or NULL.
 * The caller frees the result. On failure returns NULL and fills `err`. */
char *cgw_jwt_sign(const cgw_jwt_config *config, const char *user, const char *claims, int64_t now_ms,
                   int64_t lifetime_ms, cgw_error *err);
