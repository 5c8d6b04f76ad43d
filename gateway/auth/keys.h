/* keys.h: the keys that tokens may be signed with, each tied to the algorithms that it is for.
 * One thread. A zeroed set is empty. */
#pragma once

#include "auth/signature.h"
#include "base/error.h"

enum { CGW_KEYS_MAX = 64 };

typedef struct {
    cgw_signing_key at[CGW_KEYS_MAX];
    size_t count;
} cgw_keys;

/* Each adds to an empty set. */
void cgw_keys_from_secret(cgw_keys *keys, const char *secret);
bool cgw_keys_from_pem(cgw_keys *keys, const char *pem, cgw_error *err);
/* Skips the keys that are not for checking signatures of our algorithms, so the set may stay empty. */
bool cgw_keys_from_jwks(cgw_keys *keys, cgw_text document, cgw_error *err);
/* Leaves `keys` empty. */
void cgw_keys_free(cgw_keys *keys);
