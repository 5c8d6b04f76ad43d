#include "auth/key_set.h"

#include "auth/discovery.h"
#include "base/alloc.h"
#include "base/clock.h"

enum {
    CALL_TIMEOUT_MS = 4000, /* a token waits for one call, or for two with discovery */
    REFRESH_MS = 300000,    /* and so the longest that a withdrawn key is trusted */
    RETRY_MS = 10000,
    ON_DEMAND_GAP_MS = 5000, /* between fetches that tokens cause */
    KEYLESS_GAP_MS = 1000,   /* the same, while there are no keys at all */
};

static void get(cgw_key_set *set, const char *url, void (*done)(cgw_call *call, long status))
{
    set->call.done = done;
    cgw_call_start(
        &set->call, set->multi,
        &(cgw_call_request){.url = url, .ca = set->config->provider.ca, .timeout_ms = CALL_TIMEOUT_MS});
}

static const char *name_of(const cgw_key_set *set)
{
    return set->config->provider.issuer ? set->config->provider.issuer : "auth.jwt";
}

static void note_failure(cgw_key_set *set, const char *source, const cgw_error *err)
{
    cgw_fail(&set->failure, "cannot get the keys of %s from %s: %s", name_of(set), source, err->text);
    cgw_log(CGW_LOG_WARN, "%s; %s", set->failure.text,
            set->keys.count ? "the last ones stay in use" : "its tokens get 503 until there are some");
}

static void end_fetch(cgw_key_set *set)
{
    set->refresh_ms = cgw_clock_ms() + (set->failure.text[0] ? RETRY_MS : REFRESH_MS);
    set->fetched(set);
}

/* A well-formed set replaces the keys, even with none: that is how a provider withdraws one. */
static bool adopt_keys(cgw_key_set *set, cgw_text document, cgw_error *err)
{
    cgw_keys fresh = {0};
    if (!cgw_keys_from_jwks(&fresh, document, err))
        return false;
    if (fresh.count != set->keys.count)
        cgw_log(CGW_LOG_INFO, "%s has %zu signing keys", name_of(set), fresh.count);
    cgw_keys_free(&set->keys);
    set->keys = fresh;
    return fresh.count || cgw_fail(err, "it has no signing key that is " CGW_KEY_KINDS);
}

static void on_keys(cgw_call *call, long status)
{
    cgw_key_set *set = CGW_OWNER(call, cgw_key_set, call);
    cgw_error err;
    if (cgw_call_succeeded(call, status, &err) && adopt_keys(set, cgw_buf_text(&call->body), &err))
        set->failure.text[0] = '\0';
    else
        note_failure(set, set->discovered_url ? set->discovered_url : "jwks_url", &err);
    cgw_call_end(call);
    end_fetch(set);
}

/* If discovery fails, the key set that it last named still shows which keys are withdrawn. */
static void on_discovery(cgw_call *call, long status)
{
    cgw_key_set *set = CGW_OWNER(call, cgw_key_set, call);
    cgw_error err;
    char *url = cgw_call_succeeded(call, status, &err)
                    ? cgw_discovery_read(cgw_buf_text(&call->body), set->config->provider.issuer, &err)
                    : NULL;
    cgw_call_end(call);
    if (url) {
        free(set->discovered_url);
        set->discovered_url = url;
    } else {
        note_failure(set, set->config->discovery_url, &err);
    }
    if (set->discovered_url)
        get(set, set->discovered_url, on_keys);
    else
        end_fetch(set);
}

static bool can_fetch(const cgw_key_set *set)
{
    return (set->config->jwks_url || set->config->discovery_url) && !set->call.easy;
}

static void fetch(cgw_key_set *set)
{
    if (set->config->jwks_url)
        get(set, set->config->jwks_url, on_keys);
    else
        get(set, set->config->discovery_url, on_discovery);
}

bool cgw_key_set_fetch_on_demand(cgw_key_set *set)
{
    int64_t now_ms = cgw_clock_ms();
    if (can_fetch(set) && now_ms >= set->on_demand_ms) {
        set->on_demand_ms = now_ms + (set->keys.count ? ON_DEMAND_GAP_MS : KEYLESS_GAP_MS);
        fetch(set);
    }
    return set->call.easy != NULL;
}

void cgw_key_set_tick(cgw_key_set *set)
{
    if (can_fetch(set) && cgw_clock_ms() >= set->refresh_ms)
        fetch(set);
}

static bool same(const char *a, const char *b)
{
    return cgw_text_equals(cgw_text_of(a), cgw_text_of(b));
}

bool cgw_key_set_has_source(const cgw_key_set *set, const cgw_jwt_config *config)
{
    const cgw_jwt_config *own = set->config;
    bool has_url = own->jwks_url ? same(own->jwks_url, config->jwks_url)
                                 : own->discovery_url && config->discovery_url &&
                                       same(own->provider.issuer, config->provider.issuer);
    return has_url && same(own->provider.ca, config->provider.ca);
}

bool cgw_key_set_configure(cgw_key_set *set, const cgw_jwt_config *config, cgw_error *err)
{
    set->config = config;
    set->refresh_ms = 0;
    if (config->secret)
        cgw_keys_from_secret(&set->keys, config->secret);
    return !config->public_key || cgw_keys_from_pem(&set->keys, config->public_key, err);
}

void cgw_key_set_free(cgw_key_set *set)
{
    cgw_call_end(&set->call);
    cgw_keys_free(&set->keys);
    free(set->discovered_url);
}
