/* Any bytes as a key set, as a token, and as the claims of a token that is well signed. */
#include <assert.h>
#include <jansson.h>

#include "auth/jwt.h"
#include "base/alloc.h"
#include "base/json.h"
#include "fuzz.h"

enum { NOW_MS = 1000000 };

static const cgw_jwt_config config = {.secret = "0123456789abcdef0123456789abcdef", .user_claim = "sub"};

static bool passes(const char *token, const cgw_keys *keys)
{
    cgw_error err;
    cgw_identity *identity = NULL;
    bool good = cgw_jwt_verify(token, keys, &config, NOW_MS, &identity, &err) == CGW_JWT_GOOD;
    assert(good == (identity != NULL));
    if (identity) {
        assert(*identity->user && cgw_text_is_utf8(cgw_text_of(identity->user)));
        assert(cgw_json_is_object(cgw_json_validate(cgw_text_of(identity->claims))));
        assert(identity->expires_ms == 0 || identity->expires_ms > NOW_MS);
    }
    cgw_identity_unref(identity);
    return good;
}

static void try_as_claims(const uint8_t *data, size_t size, const cgw_keys *keys)
{
    json_t *header = json_pack("{ss}", "alg", "HS256");
    cjose_jws_t *jws = cjose_jws_sign(keys->at[0].jwk, (cjose_header_t *)header, data, size, NULL);
    const char *token = NULL;
    if (cjose_jws_export(jws, &token, NULL))
        passes(token, keys);
    cjose_jws_release(jws);
    json_decref(header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_error err;
    cgw_text input = {size ? (const char *)data : "", size};
    cgw_keys keys = {0};
    cgw_keys_from_jwks(&keys, input, &err);
    cgw_keys_free(&keys);

    cgw_keys_from_secret(&keys, config.secret, &err);
    char *token = cgw_text_dup(input);
    bool forged = passes(token, &keys);
    assert(!forged);
    free(token);
    try_as_claims(data, size, &keys);
    cgw_keys_free(&keys);
    return 0;
}
