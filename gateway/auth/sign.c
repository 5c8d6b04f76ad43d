/* sign.c: makes the HS256 tokens of `cometgw token`. */
#include <jansson.h>

#include "auth/jwt.h"
#include "base/alloc.h"

static json_t *parse_claims(const char *text, cgw_error *err)
{
    json_error_t error;
    json_t *claims = json_loads(text ? text : "{}", JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (json_is_object(claims))
        return claims;
    cgw_fail(err, "--claims must be a JSON object, such as '{\"roles\": [\"trader\"]}'%s%s",
             claims ? "" : ": ", claims ? "" : error.text);
    json_decref(claims);
    return NULL;
}

static bool add_usual_claims(json_t *claims, const cgw_jwt_config *config, const char *user, int64_t now_ms,
                             int64_t lifetime_ms, cgw_error *err)
{
    const char *audience = config->audience.count ? config->audience.at[0] : NULL;
    json_auto_t *usual =
        json_pack("{ss ss* ss* sI sI}", "sub", user, "iss", config->issuer, "aud", audience, "iat",
                  (json_int_t)now_ms / 1000, "exp", (json_int_t)(now_ms + lifetime_ms + 999) / 1000);
    bool added = *user && json_object_update_missing(claims, usual) == 0 &&
                 json_object_set_new(claims, config->user_claim, json_string(user)) == 0;
    return added || cgw_fail(err, "--user must be a name in UTF-8");
}

static char *sign(const json_t *claims, const cgw_signing_key *key, cgw_error *err)
{
    CGW_AUTO_FREE char *payload = json_dumps(claims, JSON_COMPACT);
    json_auto_t *header = json_pack("{ss ss}", "alg", "HS256", "typ", "JWT");
    cjose_jws_t *jws =
        cjose_jws_sign(key->jwk, (cjose_header_t *)header, (const uint8_t *)payload, strlen(payload), NULL);
    const char *compact = NULL;
    char *token = NULL;
    if (!cjose_jws_export(jws, &compact, NULL))
        cgw_fail(err, "cjose could not sign the token");
    else if (strlen(compact) > CGW_TOKEN_MAX)
        cgw_fail(err, "the token would have %zu bytes, and the limit is %d", strlen(compact), CGW_TOKEN_MAX);
    else
        token = cgw_strdup(compact);
    cjose_jws_release(jws);
    return token;
}

char *cgw_jwt_sign(const cgw_jwt_config *config, const char *user, const char *claims, int64_t now_ms,
                   int64_t lifetime_ms, cgw_error *err)
{
    cgw_keys keys = {0};
    char *token = NULL;
    json_auto_t *all = parse_claims(claims, err);
    if (all && add_usual_claims(all, config, user, now_ms, lifetime_ms, err) &&
        cgw_keys_from_secret(&keys, config->secret, err))
        token = sign(all, &keys.at[0], err);
    cgw_keys_free(&keys);
    return token;
}
