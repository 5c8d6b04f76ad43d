/* algorithm.h: the algorithms that a token may be signed with (RFC 7518 and RFC 8037), and which keys suit
 * them. Pure; any thread. */
#pragma once

#include <openssl/types.h>

#include "base/buf.h"

/* Each with its name in a token, and OpenSSL's name for its digest. */
#define CGW_ALGORITHMS(X)       \
    X(HS256, "HS256", "SHA256") \
    X(RS256, "RS256", "SHA256") \
    X(RS384, "RS384", "SHA384") \
    X(RS512, "RS512", "SHA512") \
    X(PS256, "PS256", "SHA256") \
    X(PS384, "PS384", "SHA384") \
    X(PS512, "PS512", "SHA512") \
    X(ES256, "ES256", "SHA256") \
    X(ES384, "ES384", "SHA384") \
    X(ES512, "ES512", "SHA512") \
    X(EDDSA, "EdDSA", NULL)

#define AS_ENUM(id, name, digest) CGW_##id,
typedef enum { CGW_ALGORITHMS(AS_ENUM) CGW_NO_ALGORITHM } cgw_algorithm;
#undef AS_ENUM

/* A set of them, as bits. */
typedef unsigned cgw_algorithms;
#define CGW_ONLY(algorithm) (1U << (algorithm))
enum {
    CGW_RSA_PKCS1 = CGW_ONLY(CGW_RS256) | CGW_ONLY(CGW_RS384) | CGW_ONLY(CGW_RS512),
    CGW_RSA_PSS = CGW_ONLY(CGW_PS256) | CGW_ONLY(CGW_PS384) | CGW_ONLY(CGW_PS512),
    CGW_ECDSA = CGW_ONLY(CGW_ES256) | CGW_ONLY(CGW_ES384) | CGW_ONLY(CGW_ES512),
    CGW_ALL_ALGORITHMS = CGW_ONLY(CGW_NO_ALGORITHM) - 1,
};

#define CGW_KEY_KINDS "RSA of 2048 to 8192 bits, EC on P-256, P-384 or P-521, Ed25519 or Ed448"

/* In the order of the enum, and then NULL. */
extern const char *const cgw_algorithm_names[];

/* CGW_NO_ALGORITHM for NULL, and for any other name. */
cgw_algorithm cgw_algorithm_named(const char *name);
/* What a public key can verify: nothing unless it is one of CGW_KEY_KINDS. Accepts NULL. */
cgw_algorithms cgw_algorithms_of_key(const EVP_PKEY *key);
/* Writes "RS256, PS256 or ES256" into `out`, and returns it. */
const char *cgw_algorithms_print(cgw_buf *out, cgw_algorithms set);
