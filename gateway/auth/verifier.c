#include "auth/verifier.h"

#include "auth/answer.h"
#include "base/clock.h"

enum {
    FETCH_TIMEOUT_MS = 4000, /* and so the longest that a token waits */
    REFRESH_MS = 300000,     /* and so the longest that a withdrawn key is trusted */
    RETRY_MS = 10000,
    ON_DEMAND_GAP_MS = 5000, /* between fetches that tokens cause */
    KEYLESS_GAP_MS = 1000,   /* the same, while there are no keys at all */
};

static void start_fetch(cgw_verifier *verifier)
{
    cgw_call_request request = {
        .url = verifier->config->jwks_url, .ca = verifier->config->ca, .timeout_ms = FETCH_TIMEOUT_MS};
    cgw_call_start(&verifier->fetch, verifier->multi, &request);
}

/* True if a fetch is now under way. Anyone can send a token, so such fetches are rate-limited. */
static bool fetch_on_demand(cgw_verifier *verifier)
{
    int64_t now_ms = cgw_clock_ms();
    if (verifier->config->jwks_url && !verifier->fetch.easy && now_ms >= verifier->on_demand_ms) {
        verifier->on_demand_ms = now_ms + (verifier->keys.count ? ON_DEMAND_GAP_MS : KEYLESS_GAP_MS);
        start_fetch(verifier);
    }
    return verifier->fetch.easy != NULL;
}

static void check_token(cgw_verifier *verifier, cgw_auth_event *question, bool may_wait)
{
    cgw_error cause;
    cgw_identity *identity = NULL;
    cgw_jwt_result result = cgw_jwt_verify(question->token, &verifier->keys, verifier->config,
                                           cgw_clock_wall_ms(), &identity, &cause);
    bool lacks_key = result == CGW_JWT_NO_KEY;
    bool keys_are_coming = lacks_key && may_wait && fetch_on_demand(verifier);

    if (keys_are_coming && verifier->waiting_count < CGW_QUESTIONS_MAX) {
        cgw_mailbox_post(verifier->waiting, &question->head);
        verifier->waiting_count++;
    } else if (keys_are_coming || (lacks_key && verifier->keys.count == 0)) {
        cgw_auth_answer(verifier->ipc, question, NULL, (cgw_status){503, "Signing keys unavailable"});
    } else if (identity) {
        cgw_auth_answer(verifier->ipc, question, identity, (cgw_status){0});
    } else {
        cgw_log(CGW_LOG_INFO, "refused a token: %s", cause.text);
        cgw_status status = {401, result == CGW_JWT_EXPIRED ? "Token expired" : "Invalid token"};
        cgw_auth_answer(verifier->ipc, question, NULL, status);
    }
}

static void check_waiting(cgw_verifier *verifier, bool may_wait)
{
    verifier->waiting_count = 0;
    CGW_MAILBOX_EACH (question, verifier->waiting)
        check_token(verifier, (cgw_auth_event *)question, may_wait);
}

/* A well-formed set replaces the keys, even with none: that is how a provider withdraws one. */
static bool adopt_keys(cgw_verifier *verifier, long status, cgw_error *err)
{
    if (status == 0)
        return cgw_fail(err, "%s", verifier->fetch.failure);
    if (status != 200)
        return cgw_fail(err, "it answered %ld%s", status,
                        status / 100 == 3 ? "; name the URL that it redirects to" : "");
    cgw_keys fresh = {0};
    if (!cgw_keys_from_jwks(&fresh, cgw_buf_text(&verifier->fetch.body), err))
        return false;
    if (fresh.count != verifier->keys.count)
        cgw_log(CGW_LOG_INFO, "auth.jwt.jwks_url has %zu signing keys", fresh.count);
    cgw_keys_free(&verifier->keys);
    verifier->keys = fresh;
    return fresh.count || cgw_fail(err, "it has no signing key for RS256, PS256 (%d bits or more) or ES256",
                                   CGW_RSA_BITS_MIN);
}

static void on_fetched(cgw_call *fetch, long status)
{
    cgw_verifier *verifier = CGW_OWNER(fetch, cgw_verifier, fetch);
    cgw_error err;
    bool adopted = adopt_keys(verifier, status, &err);
    if (!adopted)
        cgw_log(CGW_LOG_WARN, "cannot get keys from auth.jwt.jwks_url: %s; %s", err.text,
                verifier->keys.count ? "the last ones stay in use" : "tokens get 503 until there are some");
    cgw_call_end(fetch);
    verifier->refresh_ms = cgw_clock_ms() + (adopted ? REFRESH_MS : RETRY_MS);
    check_waiting(verifier, false);
}

static bool has_same_provider(const cgw_jwt_config *a, const cgw_jwt_config *b)
{
    return a && a->jwks_url && cgw_text_is(cgw_text_of(b->jwks_url), a->jwks_url) &&
           cgw_text_equals(cgw_text_of(a->ca), cgw_text_of(b->ca));
}

bool cgw_verifier_configure(cgw_verifier *verifier, const cgw_jwt_config *config, cgw_error *err)
{
    bool keeps_keys = has_same_provider(verifier->config, config);
    verifier->config = config;
    if (!verifier->waiting)
        verifier->waiting = cgw_mailbox_new();
    verifier->fetch.done = on_fetched;
    verifier->refresh_ms = 0;
    if (keeps_keys)
        return true;

    cgw_call_end(&verifier->fetch);
    cgw_keys_free(&verifier->keys);
    bool ok = true;
    if (config->secret)
        ok = cgw_keys_from_secret(&verifier->keys, config->secret, err);
    else if (config->public_key)
        ok = cgw_keys_from_pem(&verifier->keys, config->public_key, err);
    cgw_verifier_tick(verifier);
    check_waiting(verifier, true);
    return ok;
}

void cgw_verifier_verify(cgw_verifier *verifier, cgw_auth_event *question)
{
    check_token(verifier, question, true);
}

void cgw_verifier_tick(cgw_verifier *verifier)
{
    if (verifier->config->jwks_url && !verifier->fetch.easy && cgw_clock_ms() >= verifier->refresh_ms)
        start_fetch(verifier);
}

void cgw_verifier_free(cgw_verifier *verifier)
{
    cgw_mailbox_free(verifier->waiting);
    cgw_call_end(&verifier->fetch);
    cgw_keys_free(&verifier->keys);
}
