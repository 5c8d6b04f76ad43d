#include "auth/signature.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rsa.h>

#define AS_DIGEST(id, name, digest) digest,
static const char *const digests[] = {CGW_ALGORITHMS(AS_DIGEST)};

static const unsigned char *bytes_of(cgw_text text)
{
    return (const unsigned char *)text.at;
}

void cgw_signature_make(cgw_buf *out, const char *secret, cgw_text input)
{
    unsigned len = 0;
    if (!HMAC(EVP_sha256(), secret, (int)strlen(secret), bytes_of(input), input.len,
              (unsigned char *)cgw_buf_room(out, EVP_MAX_MD_SIZE), &len))
        abort(); /* out of memory */
    out->len += len;
}

static bool verify_hmac(const char *secret, cgw_text input, cgw_text signature)
{
    CGW_AUTO_BUF(expected);
    cgw_signature_make(&expected, secret, input);
    return signature.len == expected.len && CRYPTO_memcmp(signature.at, expected.at, expected.len) == 0;
}

static bool verify(EVP_PKEY *key, cgw_algorithm algorithm, cgw_text input, cgw_text signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *options = NULL;
    bool ok =
        context && EVP_DigestVerifyInit_ex(context, &options, digests[algorithm], NULL, NULL, key, NULL) == 1;
    if (ok && (CGW_ONLY(algorithm) & CGW_RSA_PSS))
        ok = EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) > 0 &&
             EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) > 0;
    ok = ok && EVP_DigestVerify(context, bytes_of(signature), signature.len, bytes_of(input), input.len) == 1;
    EVP_MD_CTX_free(context);
    return ok;
}

/* A JWS has the two numbers side by side, each as long as the curve's; OpenSSL takes them in DER. */
static bool verify_ecdsa(EVP_PKEY *key, cgw_algorithm algorithm, cgw_text input, cgw_text signature)
{
    int half = (EVP_PKEY_get_bits(key) + 7) / 8;
    if (signature.len != 2 * (size_t)half)
        return false;
    ECDSA_SIG *pair = ECDSA_SIG_new();
    if (!pair || !ECDSA_SIG_set0(pair, BN_bin2bn(bytes_of(signature), half, NULL),
                                 BN_bin2bn(bytes_of(signature) + half, half, NULL)))
        abort(); /* out of memory */
    unsigned char *der = NULL;
    int len = i2d_ECDSA_SIG(pair, &der);
    bool ok = len > 0 && verify(key, algorithm, input, (cgw_text){(const char *)der, (size_t)len});
    OPENSSL_free(der);
    ECDSA_SIG_free(pair);
    return ok;
}

bool cgw_signature_is_valid(const cgw_signing_key *key, cgw_algorithm algorithm, cgw_text input,
                            cgw_text signature)
{
    if (!(key->algorithms & CGW_ONLY(algorithm)))
        return false;
    if (key->secret)
        return verify_hmac(key->secret, input, signature);
    bool ok = CGW_ONLY(algorithm) & CGW_ECDSA ? verify_ecdsa(key->public_key, algorithm, input, signature)
                                              : signature.len == (size_t)EVP_PKEY_get_size(key->public_key) &&
                                                    verify(key->public_key, algorithm, input, signature);
    ERR_clear_error(); /* libcurl would take what is left in OpenSSL's queue for its own errors */
    return ok;
}
