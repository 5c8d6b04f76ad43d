/* sign.c: makes the HS256 tokens of `cometgw token`. */
#include "auth/base64url.h"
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

static bool add_usual_claims(json_t *claims, const cgw_provider *provider, const char *user, int64_t now_ms,
                             int64_t lifetime_ms, cgw_error *err)
{
    const char *audience = provider->audience.count ? provider->audience.at[0] : NULL;
    json_auto_t *usual =
        json_pack("{ss ss* ss* sI sI}", "sub", user, "iss", provider->issuer, "aud", audience, "iat",
                  (json_int_t)now_ms / 1000, "exp", (json_int_t)(now_ms + lifetime_ms + 999) / 1000);
    for (size_t i = 0; i < provider->claims.count; i++)
        json_object_set_new(usual, provider->claims.at[i].name,
                            json_string(provider->claims.at[i].values.at[0]));
    bool added = *user && json_object_update_missing(claims, usual) == 0 &&
                 json_object_set_new(claims, provider->user_claim, json_string(user)) == 0;
    return added || cgw_fail(err, "--user must be a name in UTF-8");
}

static char *sign(const json_t *claims, const char *secret, cgw_error *err)
{
    CGW_AUTO_FREE char *payload = json_dumps(claims, JSON_COMPACT);
    CGW_AUTO_BUF(token);
    CGW_AUTO_BUF(signature);
    cgw_base64url_encode(&token, CGW_TEXT("{\"alg\":\"HS256\",\"typ\":\"JWT\"}"));
    cgw_buf_putc(&token, '.');
    cgw_base64url_encode(&token, cgw_text_of(payload));
    cgw_signature_make(&signature, secret, cgw_buf_text(&token));
    cgw_buf_putc(&token, '.');
    cgw_base64url_encode(&token, cgw_buf_text(&signature));
    if (token.len <= CGW_TOKEN_MAX)
        return cgw_buf_take(&token);
    cgw_fail(err, "the token would have %zu bytes, and the limit is %d", token.len, CGW_TOKEN_MAX);
    return NULL;
}

char *cgw_jwt_sign(const cgw_jwt_config *config, const char *user, const char *claims, int64_t now_ms,
                   int64_t lifetime_ms, cgw_error *err)
{
    json_auto_t *all = parse_claims(claims, err);
    bool is_whole = all && add_usual_claims(all, &config->provider, user, now_ms, lifetime_ms, err);
    return is_whole ? sign(all, config->secret, err) : NULL;
}
