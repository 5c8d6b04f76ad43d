/* keys.h: the keys that tokens may be signed with, each tied to the algorithms that it is for.
 * One thread. A zeroed set is empty. */
#pragma once

#include <cjose/cjose.h>

#include "base/error.h"
#include "base/text.h"

enum { CGW_KEYS_MAX = 64, CGW_RSA_BITS_MIN = 2048, CGW_RSA_BITS_MAX = 8192 };

/* Bits, so that a key may allow several. */
typedef enum { CGW_HS256 = 1, CGW_RS256 = 2, CGW_PS256 = 4, CGW_ES256 = 8 } cgw_algorithm;

typedef struct {
    cjose_jwk_t *jwk;
    char *id; /* or NULL */
    unsigned algorithms;
    size_t signature_len;
} cgw_signing_key;

typedef struct {
    cgw_signing_key at[CGW_KEYS_MAX];
    size_t count;
} cgw_keys;

/* 0 for NULL, and for any name but the four. */
unsigned cgw_algorithm_named(const char *name);
/* Whether `text` is base64url without padding. Give cjose nothing else: it aborts on a misplaced "=". */
bool cgw_is_base64url(cgw_text text);

/* Each adds to an empty set. */
bool cgw_keys_from_secret(cgw_keys *keys, const char *secret, cgw_error *err);
bool cgw_keys_from_pem(cgw_keys *keys, const char *pem, cgw_error *err);
/* Skips the keys that are not for checking signatures of our algorithms, so the set may stay empty. */
bool cgw_keys_from_jwks(cgw_keys *keys, cgw_text document, cgw_error *err);
/* Leaves `keys` empty. */
void cgw_keys_free(cgw_keys *keys);
