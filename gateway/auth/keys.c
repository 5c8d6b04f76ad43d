#include "auth/keys.h"

#include <jansson.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include "auth/base64url.h"
#include "base/alloc.h"

enum { COORDINATE_MAX = 66 }; /* bytes, on P-521 */

/* Takes `key`, which may be NULL, and keeps it for those of the `allowed` algorithms that it suits. */
static bool add(cgw_keys *keys, EVP_PKEY *key, cgw_algorithms allowed, cgw_text id)
{
    cgw_algorithms algorithms = allowed & cgw_algorithms_of_key(key);
    if (algorithms)
        keys->at[keys->count++] = (cgw_signing_key){.public_key = key, cgw_text_dup(id), algorithms};
    else
        EVP_PKEY_free(key);
    ERR_clear_error(); /* libcurl would take what is left in OpenSSL's queue for its own errors */
    return algorithms != 0;
}

void cgw_keys_from_secret(cgw_keys *keys, const char *secret)
{
    keys->at[keys->count++] = (cgw_signing_key){cgw_strdup(secret), .algorithms = CGW_ONLY(CGW_HS256)};
}

bool cgw_keys_from_pem(cgw_keys *keys, const char *pem, cgw_error *err)
{
    BIO *text = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PUBKEY(text, NULL, NULL, "");
    BIO_free(text);
    return add(keys, key, CGW_ALL_ALGORITHMS, CGW_NO_TEXT) ||
           cgw_fail(err, "auth.jwt.public_key must be a PEM public key: " CGW_KEY_KINDS);
}

static cgw_text string_member(const json_t *object, const char *name)
{
    return cgw_text_of(json_string_value(json_object_get(object, name)));
}

static bool bytes_member(const json_t *jwk, const char *name, cgw_buf *out)
{
    cgw_text text = string_member(jwk, name);
    while (text.len && text.at[text.len - 1] == '=') /* some providers pad */
        text.len--;
    return text.len && cgw_base64url_decode(out, text);
}

/* Or NULL. */
static BIGNUM *number_member(const json_t *jwk, const char *name)
{
    CGW_AUTO_BUF(bytes);
    return bytes_member(jwk, name, &bytes) ? BN_bin2bn((unsigned char *)bytes.at, (int)bytes.len, NULL)
                                           : NULL;
}

/* NULL if OpenSSL refuses the parameters, as it does a point that is not on its curve. */
static EVP_PKEY *key_from(const char *type, OSSL_PARAM *parameters)
{
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    if (context && parameters && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    EVP_PKEY_CTX_free(context);
    return key;
}

static EVP_PKEY *rsa_key(const json_t *jwk)
{
    BIGNUM *modulus = number_member(jwk, "n"), *exponent = number_member(jwk, "e");
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    /* With an exponent of 1, anyone could sign. */
    bool ok = builder && modulus && exponent && BN_is_odd(exponent) && !BN_is_one(exponent) &&
              OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
              OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
    OSSL_PARAM *parameters = ok ? OSSL_PARAM_BLD_to_param(builder) : NULL;
    EVP_PKEY *key = key_from("RSA", parameters);
    OSSL_PARAM_free(parameters);
    OSSL_PARAM_BLD_free(builder);
    BN_free(modulus);
    BN_free(exponent);
    return key;
}

/* Some providers leave out leading zeros, or add one. */
static bool write_coordinate(const json_t *jwk, const char *name, unsigned char *out, int len)
{
    BIGNUM *number = number_member(jwk, name);
    bool fits = number && BN_bn2binpad(number, out, len) == len;
    BN_free(number);
    return fits;
}

static EVP_PKEY *ec_key(const json_t *jwk, char *curve, int len)
{
    unsigned char point[1 + 2 * COORDINATE_MAX] = {4}; /* uncompressed */
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, curve, 0),
        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, point, 1 + 2 * (size_t)len),
        OSSL_PARAM_END,
    };
    bool ok = write_coordinate(jwk, "x", point + 1, len) && write_coordinate(jwk, "y", point + 1 + len, len);
    return ok ? key_from("EC", parameters) : NULL;
}

static EVP_PKEY *edwards_key(const json_t *jwk, const char *curve)
{
    CGW_AUTO_BUF(point);
    if (!bytes_member(jwk, "x", &point))
        return NULL;
    return EVP_PKEY_new_raw_public_key_ex(NULL, curve, NULL, (unsigned char *)point.at, point.len);
}

/* Symmetric keys are left out: a key set is public, so anyone could sign with one. */
static EVP_PKEY *key_of_jwk(const json_t *jwk)
{
    static const struct {
        char *name;
        int coordinate_len;
    } curves[] = {{"P-256", 32}, {"P-384", 48}, {"P-521", COORDINATE_MAX}};
    cgw_text type = string_member(jwk, "kty"), curve = string_member(jwk, "crv");
    if (cgw_text_is(type, "RSA"))
        return rsa_key(jwk);
    if (cgw_text_is(type, "OKP") && (cgw_text_is(curve, "Ed25519") || cgw_text_is(curve, "Ed448")))
        return edwards_key(jwk, curve.at);
    for (size_t i = 0; i < CGW_COUNT(curves); i++)
        if (cgw_text_is(type, "EC") && cgw_text_is(curve, curves[i].name))
            return ec_key(jwk, curves[i].name, curves[i].coordinate_len);
    return NULL;
}

static bool is_for_verifying(const json_t *jwk)
{
    if (json_object_get(jwk, "use") && !cgw_text_is(string_member(jwk, "use"), "sig"))
        return false;
    const json_t *operations = json_object_get(jwk, "key_ops");
    for (size_t i = 0; i < json_array_size(operations); i++)
        if (cgw_text_is(cgw_text_of(json_string_value(json_array_get(operations, i))), "verify"))
            return true;
    return operations == NULL;
}

static void add_jwk(cgw_keys *keys, const json_t *jwk)
{
    cgw_algorithms allowed = json_object_get(jwk, "alg")
                                 ? CGW_ONLY(cgw_algorithm_named(string_member(jwk, "alg").at))
                                 : CGW_ALL_ALGORITHMS;
    if (is_for_verifying(jwk))
        add(keys, key_of_jwk(jwk), allowed, string_member(jwk, "kid"));
}

bool cgw_keys_from_jwks(cgw_keys *keys, cgw_text document, cgw_error *err)
{
    document = cgw_text_without_bom(document);
    json_auto_t *root = json_loadb(document.at, document.len, 0, NULL);
    const json_t *list = json_object_get(root, "keys");
    for (size_t i = 0; i < json_array_size(list) && keys->count < CGW_KEYS_MAX; i++)
        add_jwk(keys, json_array_get(list, i));
    if (json_is_array(list))
        return true;
    const char *better_url = string_member(root, "jwks_uri").at;
    if (better_url)
        return cgw_fail(err, "it is a discovery document; use its jwks_uri, %.300s", better_url);
    return cgw_fail(err, "it is not a JSON object with a list of \"keys\"");
}

void cgw_keys_free(cgw_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        EVP_PKEY_free(keys->at[i].public_key);
        free(keys->at[i].secret);
        free(keys->at[i].id);
    }
    keys->count = 0;
}
