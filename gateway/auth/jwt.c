#include "auth/jwt.h"

#include "auth/base64url.h"
#include "base/alloc.h"
#include "base/json.h"

bool cgw_token_is_jwt(const char *token)
{
    enum { DOTS_IF_ENCRYPTED = 4 };
    size_t dots = 0;
    for (const char *at = token; (at = strchr(at, '.')); at++)
        dots++;
    CGW_AUTO_BUF(header);
    return dots && cgw_base64url_decode(&header, (cgw_text){token, strcspn(token, ".=")}) &&
           cgw_json_is_object(cgw_json_validate(cgw_buf_text(&header))) &&
           (dots != DOTS_IF_ENCRYPTED ||
            !cgw_json_member(cgw_json_validate(cgw_buf_text(&header)), "enc").at);
}

static bool decode_parts(cgw_jwt *jwt, const char *token, cgw_buf *header)
{
    const char *first = strchr(token, '.'), *last = strrchr(token, '.');
    if (!first || first == last)
        return false;
    jwt->signed_part = (cgw_text){token, (size_t)(last - token)};
    return cgw_base64url_decode(header, (cgw_text){token, (size_t)(first - token)}) &&
           cgw_base64url_decode(&jwt->payload, (cgw_text){first + 1, (size_t)(last - first - 1)}) &&
           cgw_base64url_decode(&jwt->signature, cgw_text_of(last + 1));
}

static const char *header_string(const cgw_jwt *jwt, const char *name)
{
    return json_string_value(json_object_get(jwt->header, name));
}

/* `typ` is a media type. Only one of the form `USE+jwt` says what the token is for. */
static bool check_type(const cgw_jwt *jwt, cgw_error *err)
{
    const char *own = jwt->use == CGW_LOGOUT_TOKEN ? "logout+jwt" : "at+jwt";
    const char *given = header_string(jwt, "typ");
    if (!given || !strcasestr(given, "+jwt"))
        return true;
    const char *type = given + (strcasestr(given, "application/") == given ? strlen("application/") : 0);
    return (strcspn(type, "; ") == strlen(own) && strncasecmp(type, own, strlen(own)) == 0) ||
           cgw_fail(err, "its header's \"typ\" is \"%.60s\"; expected \"%s\" or \"JWT\"", given, own);
}

bool cgw_jwt_parse(cgw_jwt *jwt, const char *token, cgw_token_use use, cgw_error *err)
{
    *jwt = (cgw_jwt){use};
    CGW_AUTO_BUF(header);
    size_t len = strlen(token);
    if (len > CGW_TOKEN_MAX)
        return cgw_fail(err, "it has %zu bytes, and the limit is %d", len, CGW_TOKEN_MAX);
    if (!decode_parts(jwt, token, &header))
        return cgw_fail(err, "it is not a JWT: expected three base64url parts with dots between them");
    jwt->header = json_loadb(cgw_buf_string(&header), header.len, JSON_REJECT_DUPLICATES, NULL);
    if (!header_string(jwt, "alg"))
        return cgw_fail(err, "it is not a JWT: its header is no JSON object that names an algorithm");
    if (json_object_get(jwt->header, "crit"))
        return cgw_fail(err, "its header has \"crit\", and no extension is supported");
    return check_type(jwt, err) && cgw_claims_parse(&jwt->claims, cgw_buf_text(&jwt->payload), err);
}

void cgw_jwt_free(cgw_jwt *jwt)
{
    json_decref(jwt->header);
    json_decref(jwt->claims.tree);
    cgw_buf_free(&jwt->payload);
    cgw_buf_free(&jwt->signature);
}

static bool check_algorithm(const cgw_jwt *jwt, cgw_algorithms allowed, cgw_error *err)
{
    CGW_AUTO_BUF(expected);
    const char *name = header_string(jwt, "alg");
    return (allowed & CGW_ONLY(cgw_algorithm_named(name))) ||
           cgw_fail(err, "its algorithm is %.16s; expected %s", name,
                    cgw_algorithms_print(&expected, allowed));
}

static bool refuse_key_id(const char *key_id, const cgw_keys *keys, cgw_error *err)
{
    cgw_fail(err, "its key is \"%.100s\"; expected one of:", key_id ? key_id : "");
    for (size_t i = 0; i < keys->count; i++)
        cgw_fail(err, "%s \"%.100s\"", err->text, keys->at[i].id);
    return false;
}

/* Only the given keys count: `jku`, `x5u`, `x5c` and `jwk` in the header are not read. */
static bool check_signature(const cgw_jwt *jwt, const cgw_keys *keys, cgw_error *err)
{
    cgw_algorithm algorithm = cgw_algorithm_named(header_string(jwt, "alg"));
    const char *key_id = header_string(jwt, "kid");
    cgw_algorithms tried = 0;
    for (size_t at = 0; at < keys->count; at++) {
        const cgw_signing_key *key = &keys->at[at];
        if (key->id && key_id && strcmp(key->id, key_id) != 0)
            continue;
        if (cgw_signature_is_valid(key, algorithm, jwt->signed_part, cgw_buf_text(&jwt->signature)))
            return true;
        tried |= key->algorithms;
    }
    if (!tried)
        return refuse_key_id(key_id, keys, err);
    return check_algorithm(jwt, tried, err) &&
           cgw_fail(err, "its %s signature is wrong: another key made it, or the token was changed",
                    cgw_algorithm_names[algorithm]);
}

cgw_token_result cgw_jwt_verify(const cgw_jwt *jwt, const cgw_keys *keys, const cgw_jwt_config *config,
                                int64_t now_ms, cgw_identity **identity, cgw_error *err)
{
    if (!check_algorithm(jwt, config->algorithms, err))
        return CGW_TOKEN_MALFORMED;
    if (!check_signature(jwt, keys, err))
        return CGW_TOKEN_NO_KEY;
    return jwt->use == CGW_LOGOUT_TOKEN
               ? cgw_claims_judge_logout(&jwt->claims, config, now_ms, identity, err)
               : cgw_claims_judge_access(&jwt->claims, &config->provider, now_ms, identity, err);
}
