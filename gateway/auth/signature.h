/* signature.h: the signature of a JWS, made and checked by OpenSSL. */
#pragma once

#include "config/algorithm.h"

/* Has a `secret` or a `public_key`. */
typedef struct {
    char *secret;
    EVP_PKEY *public_key;
    char *id; /* or NULL */
    cgw_algorithms algorithms;
} cgw_signing_key;

/* False too if the key is not for `algorithm`. */
bool cgw_signature_is_valid(const cgw_signing_key *key, cgw_algorithm algorithm, cgw_text input,
                            cgw_text signature);
/* Appends the HS256 signature of `input`. */
void cgw_signature_make(cgw_buf *out, const char *secret, cgw_text input);
