/* revocation.h: one revocation: which tokens it refuses, or that it was lifted. Of two with the same key the
 * later one wins, so lists of them can be merged in any order. It is immutable and reference-counted, so any
 * thread may use it. Times are milliseconds since 1970. */
#pragma once

#include "access/identity.h"
#include "config/config.h"

/* What it names. The numbers are stored. */
typedef enum {
    CGW_REVOKE_USER,
    CGW_REVOKE_SID,
    CGW_REVOKE_JTI,
    CGW_REVOKE_SUB,
    CGW_REVOKE_SUB_WITHOUT_SID, /* those of a subject's tokens that name no sign-in */
    CGW_REVOKE_KINDS
} cgw_revocation_kind;

extern const char *const cgw_revocation_names[CGW_REVOKE_KINDS];

enum { CGW_REVOCATION_TEXT_MAX = 1024 }; /* bytes of a value, and of an issuer */

typedef struct {
    cgw_revocation_kind kind;
    const char *value;
    const char *issuer;   /* NULL: any */
    int64_t time_ms;      /* when it was made or lifted, by a gateway's clock */
    int64_t issued_by_ms; /* it refuses the tokens that were issued up to then, by their issuer's clock */
    int64_t until_ms;     /* and until then all others too; or 0 */
    int64_t expires_ms;   /* when it may give up its place in the list; or CGW_NEVER */
    bool is_logout;       /* a provider asked for it, and not an operator */
    bool is_lifted;
    cgw_text key; /* its kind, value and issuer; set by cgw_revocation_new */
} cgw_revocation;

/* Copies `fields` and its strings. Only what it returns has a reference count. */
cgw_revocation *cgw_revocation_new(cgw_revocation fields);
cgw_revocation *cgw_revocation_ref(cgw_revocation *revocation);
/* Accepts NULL. */
void cgw_revocation_unref(cgw_revocation *revocation);

/* For two with the same key. The order is total, so that every gateway picks the same one. */
bool cgw_revocation_is_later(const cgw_revocation *revocation, const cgw_revocation *other);

/* What a revocation of this kind would have to name, or NULL. */
const char *cgw_revocation_value_of(const cgw_identity *identity, cgw_revocation_kind kind);
/* Whether it is a provider's logout that names a subject, and no one sign-in. */
bool cgw_revocation_logs_out_subject(const cgw_revocation *revocation);
/* For a token that has the revocation's value: whether it is of the same issuer. */
bool cgw_revocation_matches(const cgw_revocation *revocation, const cgw_identity *identity,
                            const cgw_auth_config *auth);
/* For a token that matches: whether it counts as issued before the revocation. */
bool cgw_revocation_covers(const cgw_revocation *revocation, const cgw_identity *identity);
/* For a token that matches: whether its provider's next answer decides, as it has no `iat` to go by. */
bool cgw_revocation_defers_to_provider(const cgw_revocation *revocation, const cgw_identity *identity);

/* Appends the members of its JSON object, without braces. Only `"KIND":VALUE` and `issuer` for a lifted one.
 */
void cgw_revocation_describe(const cgw_revocation *revocation, cgw_buf *json);
