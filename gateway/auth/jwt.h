/* jwt.h: checking and making JSON Web Tokens. No clock and no I/O. An `err` never holds the token. */
#pragma once

#include "auth/claims.h"
#include "auth/keys.h"

enum { CGW_TOKEN_MAX = 16 << 10 }; /* bytes */

typedef enum { CGW_ACCESS_TOKEN, CGW_LOGOUT_TOKEN } cgw_token_use;

/* A token taken apart. Nothing in it can be believed before cgw_jwt_verify. */
typedef struct {
    cgw_token_use use;
    cgw_text signed_part; /* borrowed from the token */
    json_t *header;
    cgw_claims claims;
    cgw_buf payload, signature;
} cgw_jwt;

/* Whether the token is meant as a signed JWT, well formed or not. An encrypted one is opaque to us. */
bool cgw_token_is_jwt(const char *token);
/* Checks the form, and that the header's type suits `use`. Free `jwt` either way. */
bool cgw_jwt_parse(cgw_jwt *jwt, const char *token, cgw_token_use use, cgw_error *err);
/* Checks the signature, then the claims. Sets `*identity` if the token is good. `now_ms` is since 1970. */
cgw_token_result cgw_jwt_verify(const cgw_jwt *jwt, const cgw_keys *keys, const cgw_jwt_config *config,
                                int64_t now_ms, cgw_identity **identity, cgw_error *err);
void cgw_jwt_free(cgw_jwt *jwt);

/* A token that `config`, which has a secret, accepts. `claims` is JSON text from a person, or NULL.
 * The caller frees the result. On failure returns NULL and fills `err`. */
char *cgw_jwt_sign(const cgw_jwt_config *config, const char *user, const char *claims, int64_t now_ms,
                   int64_t lifetime_ms, cgw_error *err);
