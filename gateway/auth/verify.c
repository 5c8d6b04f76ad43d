/* verify.c: checks a JWT's form, then its signature, then its claims. */
#include <jansson.h>
#include <openssl/err.h>

#include "access/claim.h"
#include "auth/jwt.h"
#include "base/json.h"

/* Later than any real date, and safe to count in milliseconds. */
static const double SECONDS_MAX = 1e12;

typedef struct {
    cjose_jws_t *jws;
    const char *algorithm, *key_id; /* borrowed from `jws`; the id may be NULL */
    size_t signature_len;
    cgw_text claims; /* borrowed from `jws` too */
    json_t *tree;    /* the claims, parsed */
} parsed_token;

static bool has_three_parts(const char *token, size_t *signature_len)
{
    cgw_text part = {0};
    for (int i = 0; i < 3; i++, token += part.len + 1) {
        part = (cgw_text){token, strcspn(token, ".")};
        if (!cgw_is_base64url(part) || (token[part.len] == '.') != (i < 2))
            return false;
    }
    *signature_len = part.len * 3 / 4;
    return true;
}

static bool parse_header(const char *token, parsed_token *out, cgw_error *err)
{
    size_t len = strlen(token);
    if (len > CGW_TOKEN_MAX)
        return cgw_fail(err, "it has %zu bytes, and the limit is %d", len, CGW_TOKEN_MAX);
    if (!has_three_parts(token, &out->signature_len))
        return cgw_fail(err, "it is not a JWT: expected three base64url parts with dots between them");
    out->jws = cjose_jws_import(token, len, NULL);
    if (!out->jws)
        return cgw_fail(err, "its header is unreadable or names an unknown algorithm; expected HS256, RS256, "
                             "PS256 or ES256");
    const json_t *header = (const json_t *)cjose_jws_get_protected(out->jws);
    out->algorithm = json_string_value(json_object_get(header, "alg"));
    out->key_id = json_string_value(json_object_get(header, "kid"));
    if (!cgw_algorithm_named(out->algorithm))
        return cgw_fail(err, "its algorithm is %.16s; expected HS256, RS256, PS256 or ES256", out->algorithm);
    if (json_object_get(header, "crit"))
        return cgw_fail(err, "its header has \"crit\", and no extension is supported");
    return true;
}

/* cjose trusts the token's word for the algorithm, and reads past the end of a key of another type or of a
 * short signature. So it sees only what fits the key. */
static bool is_signed_by(const parsed_token *token, const cgw_signing_key *key)
{
    if (!(key->algorithms & cgw_algorithm_named(token->algorithm)) ||
        key->signature_len != token->signature_len)
        return false;
    bool signed_by = cjose_jws_verify(token->jws, key->jwk, NULL);
    ERR_clear_error();
    return signed_by;
}

static const char *algorithms_of(const cgw_signing_key *key)
{
    static const char *const names[] = {[CGW_HS256] = "HS256",
                                        [CGW_RS256] = "RS256",
                                        [CGW_PS256] = "PS256",
                                        [CGW_ES256] = "ES256",
                                        [CGW_RS256 | CGW_PS256] = "RS256 or PS256"};
    return names[key->algorithms];
}

static bool refuse_key_id(const parsed_token *token, const cgw_keys *keys, cgw_error *err)
{
    cgw_fail(err, "its key is \"%.100s\"; expected one of:", token->key_id ? token->key_id : "");
    for (size_t i = 0; i < keys->count; i++)
        cgw_fail(err, "%s \"%.100s\"", err->text, keys->at[i].id);
    return false;
}

static bool check_signature(const parsed_token *token, const cgw_keys *keys, cgw_error *err)
{
    unsigned algorithm = cgw_algorithm_named(token->algorithm);
    const cgw_signing_key *nearest = NULL;
    for (const cgw_signing_key *key = keys->at; key < keys->at + keys->count; key++) {
        if (key->id && token->key_id && strcmp(key->id, token->key_id) != 0)
            continue;
        if (is_signed_by(token, key))
            return true;
        if (!nearest || (key->algorithms & algorithm))
            nearest = key;
    }
    if (!nearest)
        return refuse_key_id(token, keys, err);
    if (!(nearest->algorithms & algorithm))
        return cgw_fail(err, "its algorithm is %s; expected %s", token->algorithm, algorithms_of(nearest));
    return cgw_fail(err, "its %s signature is wrong: another key made it, or the token was changed",
                    token->algorithm);
}

/* jansson refuses what could make two names look like one: repeated members, NULs and lone surrogates. */
static bool parse_claims(parsed_token *token, cgw_error *err)
{
    uint8_t *payload = NULL;
    size_t len = 0;
    if (cjose_jws_get_plaintext(token->jws, &payload, &len, NULL))
        token->claims = cgw_json_validate((cgw_text){(const char *)payload, len});
    if (cgw_json_is_object(token->claims))
        token->tree = json_loadb(token->claims.at, token->claims.len,
                                 JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
    return token->tree || cgw_fail(err, "its claims are not a JSON object of distinct names and valid text");
}

/* 0 if the claim is absent. */
static bool read_time(const parsed_token *token, const char *name, int64_t *time_ms, cgw_error *err)
{
    const json_t *claim = json_object_get(token->tree, name);
    if (!claim)
        return true;
    if (!json_is_number(claim))
        return cgw_fail(err, "its \"%s\" is not a number; expected seconds since 1970", name);
    double seconds = json_number_value(claim);
    *time_ms = seconds < 1 ? 1 : (int64_t)(1000 * (seconds < SECONDS_MAX ? seconds : SECONDS_MAX));
    return true;
}

static bool refuse_claim(const parsed_token *token, const char *name, const char *expected, cgw_error *err)
{
    cgw_text actual = cgw_claim_find(token->claims, name);
    if (!actual.at)
        actual = CGW_TEXT("missing");
    return cgw_fail(err, "its \"%s\" is %.*s; expected %s", name, actual.len < 300 ? (int)actual.len : 300,
                    actual.at, expected);
}

static bool check_issuer(const parsed_token *token, const char *issuer, cgw_error *err)
{
    const char *actual = json_string_value(json_object_get(token->tree, "iss"));
    if (!issuer || cgw_text_is(cgw_text_of(actual), issuer))
        return true;
    cgw_error expected;
    cgw_fail(&expected, "\"%s\"", issuer);
    return refuse_claim(token, "iss", expected.text, err);
}

static bool check_audience(const parsed_token *token, const cgw_strings *audiences, cgw_error *err)
{
    cgw_text actual = cgw_json_member(token->claims, "aud");
    for (size_t i = 0; i < audiences->count; i++)
        if (cgw_claim_holds(actual, audiences->at[i]))
            return true;
    cgw_error expected = {""};
    for (size_t i = 0; i < audiences->count; i++)
        cgw_fail(&expected, "%s%s\"%s\"", expected.text, i ? " or " : "", audiences->at[i]);
    return audiences->count == 0 || refuse_claim(token, "aud", expected.text, err);
}

static cgw_identity *identify(const parsed_token *token, const char *user_claim, int64_t issued_ms,
                              int64_t expires_ms, cgw_error *err)
{
    CGW_AUTO_BUF(scratch);
    cgw_text claim = cgw_claim_find(token->claims, user_claim);
    const char *user = cgw_claim_scalar(claim, &scratch);
    if (user && *user && !cgw_text_is(claim, "true") && !cgw_text_is(claim, "false"))
        return cgw_identity_new(user, token->claims, issued_ms, expires_ms);
    refuse_claim(token, user_claim, "the user's name (auth.jwt.user_claim says where it is)", err);
    return NULL;
}

static cgw_jwt_result check_claims(const parsed_token *token, const cgw_jwt_config *config, int64_t now_ms,
                                   cgw_identity **identity, cgw_error *err)
{
    int64_t issued_ms = 0, starts_ms = 0, expires_ms = 0;
    if (!read_time(token, "iat", &issued_ms, err) || !read_time(token, "nbf", &starts_ms, err) ||
        !read_time(token, "exp", &expires_ms, err))
        return CGW_JWT_MALFORMED;
    if (expires_ms && expires_ms <= now_ms) {
        cgw_fail(err, "it has expired: its \"exp\" is %lld; expected later than %lld",
                 (long long)expires_ms / 1000, (long long)now_ms / 1000);
        return CGW_JWT_EXPIRED;
    }
    if (starts_ms > now_ms + CGW_CLOCK_ALLOWANCE_MS) {
        cgw_fail(err,
                 "it is not valid yet: its \"nbf\" is %lld; expected no later than %lld; check both clocks",
                 (long long)starts_ms / 1000, (long long)(now_ms + CGW_CLOCK_ALLOWANCE_MS) / 1000);
        return CGW_JWT_UNFIT;
    }
    if (check_issuer(token, config->issuer, err) && check_audience(token, &config->audience, err))
        *identity = identify(token, config->user_claim, issued_ms, expires_ms, err);
    return *identity ? CGW_JWT_GOOD : CGW_JWT_UNFIT;
}

cgw_jwt_result cgw_jwt_verify(const char *token, const cgw_keys *keys, const cgw_jwt_config *config,
                              int64_t now_ms, cgw_identity **identity, cgw_error *err)
{
    parsed_token parsed = {0};
    cgw_jwt_result result = CGW_JWT_MALFORMED;
    *identity = NULL;
    if (parse_header(token, &parsed, err)) {
        if (!check_signature(&parsed, keys, err))
            result = CGW_JWT_NO_KEY;
        else if (parse_claims(&parsed, err))
            result = check_claims(&parsed, config, now_ms, identity, err);
    }
    json_decref(parsed.tree);
    cjose_jws_release(parsed.jws);
    return result;
}
