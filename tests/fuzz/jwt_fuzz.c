/* Any bytes as a key set, a discovery document, an introspection answer and a token; as the header and as the
 * claims of a token that is well signed; and as a signature. */
#include <assert.h>

#include "auth/base64url.h"
#include "auth/discovery.h"
#include "auth/jwt.h"
#include "base/alloc.h"
#include "base/json.h"
#include "fuzz.h"

enum { NOW_MS = 1000000 };

static cgw_jwt_config entry = {{.user_claim = "sub", .user_prefix = "p:"},
                               "0123456789abcdef0123456789abcdef",
                               .algorithms = CGW_ALL_ALGORITHMS};
static const cgw_auth_config auth = {.jwt = {&entry, 1}, .introspection = {{"id", .user_claim = "sub"}}};

/* Takes `identity`. */
static bool check_outcome(cgw_token_result result, cgw_identity *identity, cgw_token_use use)
{
    assert((result == CGW_TOKEN_GOOD) == (identity != NULL));
    if (!identity)
        return false;
    if (use == CGW_LOGOUT_TOKEN)
        assert(identity->issued_ms && (identity->sid || identity->subject));
    else
        assert(*identity->user && cgw_text_is_utf8(cgw_text_of(identity->user)));
    assert(cgw_json_is_object(cgw_json_validate(cgw_text_of(identity->claims))));
    assert(identity->expires_ms == 0 || identity->expires_ms > NOW_MS);
    cgw_identity_unref(identity);
    return true;
}

static bool passes_as(cgw_token_use use, const char *token, const cgw_keys *keys)
{
    cgw_error err;
    cgw_jwt jwt;
    cgw_identity *identity = NULL;
    cgw_token_result result = CGW_TOKEN_MALFORMED;
    bool is_jwt = cgw_token_is_jwt(token);
    if (cgw_jwt_parse(&jwt, token, use, &err))
        result = cgw_jwt_verify(&jwt, keys, &entry, NOW_MS, &identity, &err);
    cgw_jwt_free(&jwt);
    assert(is_jwt || !identity);
    return check_outcome(result, identity, use);
}

static bool passes(const char *token, const cgw_keys *keys)
{
    bool as_access = passes_as(CGW_ACCESS_TOKEN, token, keys),
         as_logout = passes_as(CGW_LOGOUT_TOKEN, token, keys);
    assert(!as_access || !as_logout);
    return as_access || as_logout;
}

static void try_signed(cgw_text header, cgw_text claims, const cgw_keys *keys)
{
    CGW_AUTO_BUF(token);
    CGW_AUTO_BUF(signature);
    cgw_base64url_encode(&token, header);
    cgw_buf_putc(&token, '.');
    cgw_base64url_encode(&token, claims);
    cgw_signature_make(&signature, entry.secret, cgw_buf_text(&token));
    cgw_buf_putc(&token, '.');
    cgw_base64url_encode(&token, cgw_buf_text(&signature));
    passes(cgw_buf_string(&token), keys);
}

/* The first key meets a signature of each length that its algorithms have. */
static void try_as_key_set(cgw_text input)
{
    static const size_t lengths[] = {0, 64, 96, 114, 132, 256};
    cgw_error err;
    cgw_keys keys = {0};
    cgw_keys_from_jwks(&keys, input, &err);
    for (size_t i = 0; keys.count && i < CGW_COUNT(lengths) && lengths[i] <= input.len; i++)
        cgw_signature_is_valid(keys.at, (cgw_algorithm)__builtin_ctz(keys.at->algorithms), input,
                               (cgw_text){input.at, lengths[i]});
    cgw_keys_free(&keys);
}

static void try_as_answers(cgw_text input)
{
    cgw_error err;
    CGW_AUTO_FREE char *url = cgw_discovery_read(input, "https://id", &err);
    assert(!url || strncasecmp(url, "https://", strlen("https://")) == 0);
    cgw_identity *identity = NULL;
    cgw_token_result result = cgw_claims_judge_answer(input, "opaque", &auth, NOW_MS, &identity, &err);
    assert(!identity || cgw_text_is(cgw_json_member(cgw_text_of(identity->claims), "active"), "true"));
    check_outcome(result, identity, CGW_ACCESS_TOKEN);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_text input = {size ? (const char *)data : "", size};
    try_as_key_set(input);
    try_as_answers(input);

    cgw_keys keys = {0};
    cgw_keys_from_secret(&keys, entry.secret);
    CGW_AUTO_FREE char *token = cgw_text_dup(input);
    bool forged = passes(token, &keys);
    assert(!forged);
    try_signed(CGW_TEXT("{\"alg\":\"HS256\"}"), input, &keys);
    try_signed(input, CGW_TEXT("{\"sub\":\"a\"}"), &keys);
    cgw_keys_free(&keys);
    return 0;
}
