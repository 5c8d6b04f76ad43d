#include "auth/keys.h"

#include <jansson.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/alloc.h"

enum { SHA256_LEN = 32, P256_LEN = 32 };

/* Big-endian, without leading zeros. */
typedef struct {
    uint8_t at[CGW_RSA_BITS_MAX / 8];
    size_t len;
} number;

unsigned cgw_algorithm_named(const char *name)
{
    static const struct {
        const char *name;
        cgw_algorithm algorithm;
    } known[] = {{"HS256", CGW_HS256}, {"RS256", CGW_RS256}, {"PS256", CGW_PS256}, {"ES256", CGW_ES256}};
    for (size_t i = 0; name && i < CGW_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].algorithm;
    return 0;
}

bool cgw_is_base64url(cgw_text text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!text.at[i] || !strchr(CGW_ALNUM "-_", text.at[i]))
            return false;
    return text.len % 4 != 1;
}

static cgw_signing_key rsa_key(number modulus, number exponent)
{
    size_t bits = modulus.len ? 8 * (modulus.len - 1) + (size_t)BN_num_bits_word(modulus.at[0]) : 0;
    if (bits < CGW_RSA_BITS_MIN || exponent.len == 0)
        return (cgw_signing_key){0};
    cjose_jwk_rsa_keyspec spec = {
        .n = modulus.at, .nlen = modulus.len, .e = exponent.at, .elen = exponent.len};
    return (cgw_signing_key){.jwk = cjose_jwk_create_RSA_spec(&spec, NULL),
                             .algorithms = CGW_RS256 | CGW_PS256,
                             .signature_len = modulus.len};
}

static cgw_signing_key p256_key(number x, number y)
{
    cjose_jwk_ec_keyspec spec = {
        .crv = CJOSE_JWK_EC_P_256, .x = x.at, .xlen = x.len, .y = y.at, .ylen = y.len};
    return (cgw_signing_key){.jwk = cjose_jwk_create_EC_spec(&spec, NULL),
                             .algorithms = CGW_ES256,
                             .signature_len = 2 * (size_t)P256_LEN};
}

static bool add(cgw_keys *keys, cgw_signing_key key)
{
    ERR_clear_error(); /* libcurl would take what is left in OpenSSL's queue for its own errors */
    if (key.jwk)
        keys->at[keys->count++] = key;
    return key.jwk != NULL;
}

bool cgw_keys_from_secret(cgw_keys *keys, const char *secret, cgw_error *err)
{
    cgw_signing_key key = {.jwk = cjose_jwk_create_oct_spec((const uint8_t *)secret, strlen(secret), NULL),
                           .algorithms = CGW_HS256,
                           .signature_len = SHA256_LEN};
    return add(keys, key) || cgw_fail(err, "auth.jwt.secret is empty");
}

/* Takes `value`, which may be NULL. What does not fit gives an empty number. */
static number number_of(BIGNUM *value)
{
    number out = {0};
    if (value && (size_t)BN_num_bytes(value) <= sizeof out.at)
        out.len = (size_t)BN_bn2bin(value, out.at);
    BN_free(value);
    return out;
}

static number parameter(const EVP_PKEY *key, const char *name)
{
    BIGNUM *value = NULL;
    EVP_PKEY_get_bn_param(key, name, &value);
    return number_of(value);
}

static cgw_signing_key key_of_pem(const EVP_PKEY *key)
{
    char curve[32] = "";
    if (EVP_PKEY_is_a(key, "RSA"))
        return rsa_key(parameter(key, OSSL_PKEY_PARAM_RSA_N), parameter(key, OSSL_PKEY_PARAM_RSA_E));
    if (EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) && strcmp(curve, "prime256v1") == 0)
        return p256_key(parameter(key, OSSL_PKEY_PARAM_EC_PUB_X), parameter(key, OSSL_PKEY_PARAM_EC_PUB_Y));
    return (cgw_signing_key){0};
}

bool cgw_keys_from_pem(cgw_keys *keys, const char *pem, cgw_error *err)
{
    BIO *text = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PUBKEY(text, NULL, NULL, "");
    BIO_free(text);
    bool added = add(keys, key ? key_of_pem(key) : (cgw_signing_key){0});
    EVP_PKEY_free(key);
    return added || cgw_fail(err,
                             "auth.jwt.public_key must be a PEM public key, either RSA of %d to "
                             "%d bits or EC on P-256",
                             CGW_RSA_BITS_MIN, CGW_RSA_BITS_MAX);
}

static cgw_text string_member(const json_t *object, const char *name)
{
    return cgw_text_of(json_string_value(json_object_get(object, name)));
}

static number number_member(const json_t *jwk, const char *name)
{
    cgw_text text = string_member(jwk, name);
    while (text.len && text.at[text.len - 1] == '=') /* some providers pad */
        text.len--;
    CGW_AUTO_FREE uint8_t *bytes = NULL;
    size_t len = 0;
    if (!text.len || !cgw_is_base64url(text) ||
        !cjose_base64url_decode(text.at, text.len, &bytes, &len, NULL))
        return (number){0};
    return number_of(BN_bin2bn(bytes, (int)len, NULL));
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

/* Symmetric keys are left out: a key set is public, so anyone could sign with one. */
static cgw_signing_key key_of_jwk(const json_t *jwk)
{
    cgw_text type = string_member(jwk, "kty");
    if (cgw_text_is(type, "RSA"))
        return rsa_key(number_member(jwk, "n"), number_member(jwk, "e"));
    if (cgw_text_is(type, "EC") && cgw_text_is(string_member(jwk, "crv"), "P-256"))
        return p256_key(number_member(jwk, "x"), number_member(jwk, "y"));
    return (cgw_signing_key){0};
}

static void add_jwk(cgw_keys *keys, const json_t *jwk)
{
    cgw_signing_key key = key_of_jwk(jwk);
    if (json_object_get(jwk, "alg"))
        key.algorithms &= cgw_algorithm_named(string_member(jwk, "alg").at);
    if (key.jwk && key.algorithms && is_for_verifying(jwk)) {
        key.id = cgw_text_dup(string_member(jwk, "kid"));
    } else {
        cjose_jwk_release(key.jwk);
        key.jwk = NULL;
    }
    add(keys, key);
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
        cjose_jwk_release(keys->at[i].jwk);
        free(keys->at[i].id);
    }
    keys->count = 0;
}
