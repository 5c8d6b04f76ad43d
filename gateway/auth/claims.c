#include "auth/claims.h"

#include "access/claim.h"
#include "base/alloc.h"
#include "base/json.h"
#include "config/auth.h"

#define LOGOUT_EVENT "http://schemas.openid.net/event/backchannel-logout"

enum { ANSWER_MAX = 32 << 10 }; /* bytes; sessions and the cache keep an answer's claims */

/* Later than any real date, and safe to count in milliseconds. */
static const double SECONDS_MAX = 1e12;

/* Each is 0 if its claim is absent. */
typedef struct {
    int64_t issued_ms, starts_ms, expires_ms;
} lifetime;

/* jansson refuses what could make two names look like one: repeated members, NULs and lone surrogates. */
bool cgw_claims_parse(cgw_claims *claims, cgw_text json, cgw_error *err)
{
    *claims = (cgw_claims){cgw_json_validate(json)};
    if (cgw_json_is_object(claims->text))
        claims->tree = json_loadb(claims->text.at, claims->text.len,
                                  JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
    return claims->tree || cgw_fail(err, "its claims are not a JSON object of distinct names and valid text");
}

const char *cgw_claims_string(const cgw_claims *claims, const char *name)
{
    return json_string_value(json_object_get(claims->tree, name));
}

bool cgw_claims_refuse(const cgw_claims *claims, const char *name, const char *expected, cgw_error *err)
{
    cgw_text actual = cgw_claim_find(claims->text, name);
    if (!actual.at)
        actual = CGW_TEXT("missing");
    return cgw_fail(err, "its \"%s\" is %.*s; expected %s", name, actual.len < 300 ? (int)actual.len : 300,
                    actual.at, expected);
}

static bool read_time(const cgw_claims *claims, const char *name, int64_t *time_ms, cgw_error *err)
{
    const json_t *claim = json_object_get(claims->tree, name);
    if (!claim)
        return true;
    if (!json_is_number(claim))
        return cgw_fail(err, "its \"%s\" is not a number; expected seconds since 1970", name);
    double seconds = json_number_value(claim);
    *time_ms = seconds < 1 ? 1 : (int64_t)(1000 * (seconds < SECONDS_MAX ? seconds : SECONDS_MAX));
    return true;
}

static bool check_has_come(const char *name, int64_t time_ms, int64_t now_ms, cgw_error *err)
{
    int64_t latest_ms = now_ms + CGW_CLOCK_ALLOWANCE_MS;
    return time_ms <= latest_ms ||
           cgw_fail(err,
                    "it is not valid yet: its \"%s\" is %lld; expected no later than %lld; check both clocks",
                    name, (long long)time_ms / 1000, (long long)latest_ms / 1000);
}

static cgw_token_result check_lifetime(const cgw_claims *claims, int64_t now_ms, lifetime *life,
                                       cgw_error *err)
{
    if (!read_time(claims, "iat", &life->issued_ms, err) ||
        !read_time(claims, "nbf", &life->starts_ms, err) || !read_time(claims, "exp", &life->expires_ms, err))
        return CGW_TOKEN_MALFORMED;
    if (life->expires_ms && life->expires_ms <= now_ms) {
        cgw_fail(err, "it has expired: its \"exp\" is %lld; expected later than %lld",
                 (long long)life->expires_ms / 1000, (long long)now_ms / 1000);
        return CGW_TOKEN_TOO_OLD;
    }
    return check_has_come("nbf", life->starts_ms, now_ms, err) ? CGW_TOKEN_GOOD : CGW_TOKEN_UNFIT;
}

static bool check_issuer(const cgw_claims *claims, const char *issuer, cgw_error *err)
{
    if (!issuer || cgw_text_is(cgw_text_of(cgw_claims_string(claims, "iss")), issuer))
        return true;
    CGW_AUTO_FREE char *expected = cgw_format("\"%s\"", issuer);
    return cgw_claims_refuse(claims, "iss", expected, err);
}

/* An empty list asks for nothing. */
static bool check_any_of(const cgw_claims *claims, const char *name, const cgw_strings *values,
                         cgw_error *err)
{
    cgw_text actual = cgw_claim_find(claims->text, name);
    for (size_t i = 0; i < values->count; i++)
        if (cgw_claim_holds(actual, values->at[i]))
            return true;
    CGW_AUTO_BUF(expected);
    for (size_t i = 0; i < values->count; i++)
        cgw_buf_printf(&expected, "%s\"%s\"", i ? " or " : "", values->at[i]);
    return values->count == 0 || cgw_claims_refuse(claims, name, cgw_buf_string(&expected), err);
}

static bool check_required(const cgw_claims *claims, const cgw_required_claims *required, cgw_error *err)
{
    for (size_t i = 0; i < required->count; i++)
        if (!check_any_of(claims, required->at[i].name, &required->at[i].values, err))
            return false;
    return true;
}

static bool is_required(const cgw_required_claims *required, const char *name)
{
    for (size_t i = 0; i < required->count; i++)
        if (strcmp(required->at[i].name, name) == 0)
            return true;
    return false;
}

static const json_t *logout_event(const cgw_claims *claims)
{
    return json_object_get(json_object_get(claims->tree, "events"), LOGOUT_EVENT);
}

/* RFC 8417 names each event by a URI. An application's own claim `events` is unlikely to. */
static bool is_security_event(const cgw_claims *claims)
{
    const char *name;
    const json_t *event;
    json_object_foreach (json_object_get(claims->tree, "events"), name, event)
        if (strstr(name, "://") || cgw_text_starts(cgw_text_of(name), CGW_TEXT("urn:")))
            return true;
    return false;
}

static bool is_other_type(const char *type)
{
    static const char *const others[] = {
        "refresh", "refresh_token", "offline", "logout",
        /* Keycloak's cookie, its tokens to register a client, and its links in mails */
        "Serialized-ID", "InitialAccessToken", "RegistrationAccessToken", "execute-actions",
        "reset-credentials", "verify-email", "update-email", "idp-verify-account-via-email"};
    for (size_t i = 0; type && i < CGW_COUNT(others); i++)
        if (strcasecmp(type, others[i]) == 0)
            return true;
    return false;
}

/* Providers sign their other tokens with the same keys, and many mark them only by a claim. One that the
 * configuration requires has been judged by that. */
static bool check_can_sign_in(const cgw_claims *claims, const cgw_provider *provider, cgw_error *err)
{
    static const char *const names[] = {"typ", "token_type", "token_use"};
    for (size_t i = 0; i < CGW_COUNT(names); i++)
        if (is_other_type(cgw_claims_string(claims, names[i])) && !is_required(&provider->claims, names[i]))
            return cgw_claims_refuse(claims, names[i], "an access token, unless `claims` asks for this type",
                                     err);
    return !is_security_event(claims) ||
           cgw_fail(err, "it is a logout token or another security event; expected an access token");
}

/* With the provider's prefix, for the caller to free; or NULL. */
static char *name_user(const cgw_claims *claims, const cgw_provider *provider, cgw_error *err)
{
    CGW_AUTO_BUF(scratch);
    cgw_text claim = cgw_claim_find(claims->text, provider->user_claim);
    const char *name = cgw_claim_scalar(claim, &scratch);
    if (!name || !*name || cgw_text_is(claim, "true") || cgw_text_is(claim, "false")) {
        cgw_claims_refuse(claims, provider->user_claim, "the user's name (`user_claim` says where it is)",
                          err);
        return NULL;
    }
    CGW_AUTO_BUF(user);
    cgw_buf_add(&user, cgw_text_of(provider->user_prefix));
    cgw_buf_puts(&user, name);
    for (size_t i = 0; i < provider->longer_prefixes.count; i++) {
        const char *foreign = provider->longer_prefixes.at[i];
        if (cgw_text_starts(cgw_buf_text(&user), cgw_text_of(foreign))) {
            cgw_fail(err,
                     "its user is \"%.200s\", and names that start with \"%s\" belong to another provider",
                     cgw_buf_string(&user), foreign);
            return NULL;
        }
    }
    return cgw_buf_take(&user);
}

cgw_token_result cgw_claims_judge_access(const cgw_claims *claims, const cgw_provider *provider,
                                         int64_t now_ms, cgw_identity **identity, cgw_error *err)
{
    lifetime life = {0};
    cgw_token_result result = check_lifetime(claims, now_ms, &life, err);
    if (result != CGW_TOKEN_GOOD)
        return result;
    bool is_for_us = check_issuer(claims, provider->issuer, err) &&
                     check_can_sign_in(claims, provider, err) &&
                     check_any_of(claims, "aud", &provider->audience, err) &&
                     check_required(claims, &provider->claims, err);
    CGW_AUTO_FREE char *user = is_for_us ? name_user(claims, provider, err) : NULL;
    if (!user)
        return CGW_TOKEN_UNFIT;
    *identity = cgw_identity_new(user, claims->text, life.issued_ms, life.expires_ms);
    return CGW_TOKEN_GOOD;
}

static bool check_is_logout_token(const cgw_claims *claims, cgw_error *err)
{
    if (!json_is_object(logout_event(claims)))
        return cgw_claims_refuse(claims, "events", "{\"" LOGOUT_EVENT "\": {}}", err);
    if (json_object_get(claims->tree, "nonce"))
        return cgw_fail(err, "it has a \"nonce\", as an ID token does and a logout token must not");
    return json_object_get(claims->tree, "iat") ||
           cgw_claims_refuse(claims, "iat", "seconds since 1970", err);
}

cgw_token_result cgw_claims_judge_logout(const cgw_claims *claims, const cgw_jwt_config *config,
                                         int64_t now_ms, cgw_identity **identity, cgw_error *err)
{
    const cgw_provider *provider = &config->provider;
    lifetime life = {0};
    cgw_token_result result = check_lifetime(claims, now_ms, &life, err);
    if (result != CGW_TOKEN_GOOD)
        return result;
    if (!check_issuer(claims, provider->issuer, err) || !check_is_logout_token(claims, err) ||
        !check_has_come("iat", life.issued_ms, now_ms, err))
        return CGW_TOKEN_UNFIT;
    if (!check_any_of(claims, "aud",
                      config->logout_audience.count ? &config->logout_audience : &provider->audience, err)) {
        cgw_fail(err, "%s (`logout_audience` says which)", err->text);
        return CGW_TOKEN_UNFIT;
    }
    CGW_AUTO_FREE char *user = name_user(claims, provider, err);
    cgw_identity *whom = cgw_identity_new(user, claims->text, life.issued_ms, life.expires_ms);
    if (!whom->sid && !whom->subject) {
        cgw_identity_unref(whom);
        cgw_fail(err, "it has neither \"sid\" nor \"sub\"; expected one or both");
        return CGW_TOKEN_UNFIT;
    }
    *identity = whom;
    return CGW_TOKEN_GOOD;
}

/* The answer without its nulls, and without the token itself, which some providers repeat. The configured
 * `issuer` stands in for an `iss` that is missing. */
static void write_claims_of(cgw_buf *out, cgw_text answer, const char *token, const char *issuer)
{
    const char *comma = "";
    cgw_text name, value;
    cgw_buf_putc(out, '{');
    for (cgw_json_walk members = {answer}; cgw_json_next_member(&members, &name, &value);) {
        if (cgw_text_is(value, "null") || cgw_json_string_is(value, cgw_text_of(token)))
            continue;
        if (cgw_json_string_is(name, CGW_TEXT("iss")))
            issuer = NULL;
        cgw_buf_printf(out, "%s%.*s:%.*s", comma, (int)name.len, name.at, (int)value.len, value.at);
        comma = ",";
    }
    if (issuer) {
        cgw_buf_printf(out, "%s\"iss\":", comma);
        cgw_json_quote(out, cgw_text_of(issuer));
    }
    cgw_buf_putc(out, '}');
}

static cgw_token_result judge_active(const cgw_claims *claims, const cgw_auth_config *auth, int64_t now_ms,
                                     cgw_identity **identity, cgw_error *err)
{
    const json_t *active = json_object_get(claims->tree, "active");
    if (!json_is_boolean(active)) {
        cgw_claims_refuse(claims, "active", "true or false", err);
        return CGW_TOKEN_MALFORMED;
    }
    if (json_is_false(active)) {
        cgw_fail(err, "auth.introspection says that it is not active");
        return CGW_TOKEN_UNFIT;
    }
    /* An issuer's users have one prefix, whichever kind of token they bring. */
    cgw_provider provider = auth->introspection.provider;
    const cgw_jwt_config *entry = cgw_config_entry_of(auth, cgw_claims_string(claims, "iss"));
    if (entry && !provider.issuer && !cgw_introspection_speaks_for(auth, entry->provider.issuer)) {
        cgw_claims_refuse(claims, "iss", "the endpoint's own (`introspection.issuer` says which)", err);
        return CGW_TOKEN_UNFIT;
    }
    if (entry && !provider.user_prefix) {
        provider.user_prefix = entry->provider.user_prefix;
        provider.longer_prefixes = entry->provider.longer_prefixes;
    }
    return cgw_claims_judge_access(claims, &provider, now_ms, identity, err);
}

cgw_token_result cgw_claims_judge_answer(cgw_text answer, const char *token, const cgw_auth_config *auth,
                                         int64_t now_ms, cgw_identity **identity, cgw_error *err)
{
    answer = answer.len <= ANSWER_MAX ? cgw_json_validate(cgw_text_without_bom(answer)) : CGW_NO_TEXT;
    if (!cgw_json_is_object(answer)) {
        cgw_fail(err, "its answer is not a JSON object of up to %d bytes", ANSWER_MAX);
        return CGW_TOKEN_MALFORMED;
    }
    CGW_AUTO_BUF(json);
    write_claims_of(&json, answer, token, auth->introspection.provider.issuer);
    cgw_claims claims;
    if (!cgw_claims_parse(&claims, cgw_buf_text(&json), err))
        return CGW_TOKEN_MALFORMED;
    cgw_token_result result = judge_active(&claims, auth, now_ms, identity, err);
    json_decref(claims.tree);
    return result;
}
