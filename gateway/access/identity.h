/* identity.h: a verified token's user and claims. The auth thread makes it, and sessions share it. It is
 * immutable and reference-counted, so any thread may use it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/buf.h"
#include "mapping/mapping.h"

typedef struct {
    atomic_uint refs;
    char *user;                    /* with its provider's prefix */
    char *claims;                  /* a compact JSON object */
    int64_t issued_ms, expires_ms; /* since 1970; 0 where the token does not say */
    /* The claims `iss`, `sub`, `sid` and `jti`, or NULL. The last three are unique only within an issuer. */
    char *issuer, *subject, *sid, *jti;
    int64_t recheck_ms; /* by cgw_clock_ms: when an introspected token is due to be checked again; else 0 */
    int64_t asked_ms;   /* since 1970: when its provider was asked about an introspected token; else 0 */
} cgw_identity;

/* `claims` is a valid JSON object. */
cgw_identity *cgw_identity_new(const char *user, cgw_text claims, int64_t issued_ms, int64_t expires_ms);
/* Both accept NULL. */
cgw_identity *cgw_identity_ref(cgw_identity *identity);
void cgw_identity_unref(cgw_identity *identity);

/* The text of "user" or "claims.NAME", which may lie in `scratch`; NULL if it is missing or no scalar. */
const char *cgw_identity_value(const cgw_identity *identity, const char *variable, cgw_buf *scratch);
/* Expands a route's templates for `channel`. `identity` is NULL for a session without a token. */
cgw_map_result cgw_identity_target(const cgw_identity *identity, const cgw_mapping *mapping,
                                   const char *channel, cgw_target *out);
