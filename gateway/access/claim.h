/* claim.h: looking up the claims of a token, which stay raw JSON. Pure; any thread. */
#pragma once

#include "base/buf.h"

/* The value that `name` stands for in the object `claims`, or absent text. A dot steps into a nested object,
 * unless a member's own name holds it, as "https://example.com/roles" does. */
cgw_text cgw_claim_find(cgw_text claims, const char *name);
/* A string's contents, or the JSON text of a number or boolean, valid until `scratch` changes.
 * NULL for any other value, and for a string that a NUL would cut short. */
const char *cgw_claim_scalar(cgw_text value, cgw_buf *scratch);
/* Whether `value` is the scalar `wanted`, or a list that holds it. */
bool cgw_claim_holds(cgw_text value, const char *wanted);
/* Whether `scope` or `scp` in the object `claims` grants `wanted`. Each is a list, or a string of words. */
bool cgw_claims_have_scope(cgw_text claims, const char *wanted);
