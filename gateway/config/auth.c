/* auth.c: checks the keys under `auth` against each other, and reads a provider's required `claims`. */
#include "config/auth.h"

#include "base/alloc.h"
#include "config/checks.h"
#include "config/types.h"

enum { SECRET_BYTES_ADVISED = 32 };

static bool read_required_claim(const cgw_value *claims, cgw_node_entry entry, cgw_required_claim *claim)
{
    cgw_value value = {claims->reader, claims->key, .node = entry.value};
    size_t count = cgw_node_length(entry.value);
    if (!*entry.key->text || !count || entry.value->kind == CGW_NODE_MAP)
        return cgw_value_refuse(&value, "write NAME: VALUE, or NAME: [A, B] for either; name a nested claim "
                                        "with dots");
    claim->name = cgw_reader_keep(claims->reader, entry.key->text);
    claim->values =
        (cgw_strings){cgw_pool_alloc(&claims->reader->config->pool, count * sizeof(char *)), count};
    for (size_t i = 0; i < count; i++) {
        value.node = cgw_node_item(entry.value, i);
        value.target = (void *)&claim->values.at[i];
        if (!cgw_value_keep(&value, cgw_value_text(&value)))
            return false;
    }
    return true;
}

static bool read_required_claims(const cgw_value *value)
{
    cgw_required_claims *claims = value->target;
    if (value->node->kind != CGW_NODE_MAP || !value->node->count)
        return cgw_value_refuse(value, "no claim is named; write {NAME: VALUE}, or leave the key out");
    claims->count = value->node->count;
    claims->at = cgw_pool_alloc(&value->reader->config->pool, claims->count * sizeof *claims->at);
    for (size_t i = 0; i < claims->count; i++)
        if (!read_required_claim(value, value->node->entries[i], &claims->at[i]))
            return false;
    return true;
}

const cgw_type cgw_type_claims = {
    "`{NAME: VALUE}`", .read = read_required_claims,
    .schema = "{\"type\": \"object\", \"minProperties\": 1,"
              " \"additionalProperties\": {\"type\": [\"string\", \"number\", \"boolean\", \"array\"]}}"};

/* An empty list would lift the check that its key is there for. */
static bool check_not_empty(const cgw_value *section, const char *key, size_t count)
{
    const cgw_node *written = cgw_node_key(section->node, key);
    return count || !written ||
           CGW_REFUSE(section->reader, written, "%s: give one, or leave the key out", key);
}

/* A token's carrier is read before its issuer is known, so `cookie` and `query` hold for all providers. */
static bool finish_provider(const cgw_value *section, const cgw_provider *provider)
{
    cgw_auth_config *auth = &section->reader->config->auth;
    cgw_value cookie = cgw_section_member(section, "cookie");
    if (provider->cookie && auth->jwt.cookie && strcmp(provider->cookie, auth->jwt.cookie) != 0)
        return cgw_value_refuse(&cookie, "one cookie serves all providers, and an earlier one names \"%s\"",
                                auth->jwt.cookie);
    if (provider->cookie)
        auth->jwt.cookie = provider->cookie;
    auth->jwt.query |= provider->query;
    auth->jwt.enabled = true;
    return check_not_empty(section, "audience", provider->audience.count);
}

static bool check_key_source(const cgw_value *section, cgw_jwt_config *jwt)
{
    cgw_value ca = cgw_section_member(section, "ca"), secret = cgw_section_member(section, "secret");
    cgw_value issuer = cgw_section_member(section, "issuer");
    int sources = !!jwt->secret + !!jwt->public_key + !!jwt->jwks_url;
    if (sources > 1 || (!sources && !jwt->provider.issuer))
        return cgw_value_refuse(section, "give exactly one of `secret`, `public_key` and `jwks_url`, or an "
                                         "`issuer` at which OpenID discovery finds the keys");
    if (!sources && !(jwt->discovery_url = cgw_url_of_discovery(&issuer, jwt->provider.issuer)))
        return false;
    if (jwt->provider.ca && (jwt->secret || jwt->public_key))
        return cgw_value_refuse(&ca, "this is for fetching `jwks_url`, which is not given");
    if (jwt->secret && strstr(jwt->secret, "-----BEGIN"))
        return cgw_value_refuse(&secret, "this is a PEM key, not a shared secret; give it as `public_key`");
    if (jwt->secret && strlen(jwt->secret) < SECRET_BYTES_ADVISED)
        cgw_reader_warn(
            section->reader, secret.node,
            "a secret of under 32 bytes can be guessed from one token; make one with `openssl rand -hex 32`");
    return true;
}

static bool finish_algorithms(const cgw_value *section, cgw_jwt_config *jwt)
{
    cgw_value listed = cgw_section_member(section, "algorithms");
    jwt->algorithms = jwt->listed.count ? 0 : CGW_ALL_ALGORITHMS;
    for (size_t i = 0; i < jwt->listed.count; i++) {
        if ((jwt->listed.at[i] == CGW_HS256) != (jwt->secret != NULL))
            return cgw_value_refuse(&listed, "HS256 is for a `secret`, and the others are for public keys");
        jwt->algorithms |= CGW_ONLY(jwt->listed.at[i]);
    }
    return check_not_empty(section, "algorithms", jwt->listed.count);
}

static bool has_same_prefix(const cgw_provider *a, const cgw_provider *b)
{
    return cgw_text_equals(cgw_text_of(a->user_prefix), cgw_text_of(b->user_prefix));
}

static bool check_against_earlier(const cgw_value *section, const cgw_jwt_config *jwt)
{
    const cgw_auth_config *auth = &section->reader->config->auth;
    if (auth->jwt.count > 1 && !jwt->provider.issuer)
        return cgw_value_refuse(section, "a token's `iss` picks its entry, so each needs an `issuer`");
    for (const cgw_jwt_config *earlier = auth->jwt.at; earlier < jwt; earlier++) {
        if (strcmp(earlier->provider.issuer, jwt->provider.issuer) == 0)
            return cgw_value_refuse(section, "an earlier entry has this `issuer`; join the two, with lists "
                                             "for `audience` and for the values of `claims`");
        if (has_same_prefix(&earlier->provider, &jwt->provider) && !jwt->shares_users)
            return cgw_value_refuse(
                section,
                "a user of this issuer would be the user of that name at %.200s; give it a "
                "`user_prefix` of its own, or `shares_users: true` if they are the same people",
                earlier->provider.issuer);
    }
    return true;
}

bool cgw_jwt_finish(const cgw_value *section)
{
    cgw_jwt_config *jwt = section->target;
    if (!check_key_source(section, jwt) || !finish_provider(section, &jwt->provider) ||
        !check_not_empty(section, "logout_audience", jwt->logout_audience.count) ||
        !finish_algorithms(section, jwt) || !check_against_earlier(section, jwt))
        return false;
    if (!jwt->secret && !jwt->public_key && !jwt->provider.audience.count && !jwt->provider.claims.count)
        cgw_reader_warn(
            section->reader, section->node,
            "without an `audience`, tokens that this provider made for other applications pass too");
    return true;
}

/* "https://id.example.com" of "https://id.example.com/realms/desk"; empty if `url` is none. */
static cgw_text origin_of(const char *url)
{
    const char *host = url ? strstr(url, "://") : NULL;
    return host ? (cgw_text){url, (size_t)(host + 3 - url) + strcspn(host + 3, "/?")} : CGW_TEXT("");
}

/* The entry whose endpoint it is, or NULL. Without `issuer`, that is the only one at the same origin, unless
 * the endpoint has another prefix. */
static const cgw_jwt_config *owner_of_endpoint(const cgw_auth_config *auth)
{
    const cgw_provider *own = &auth->introspection.provider;
    if (own->issuer)
        return cgw_config_entry_of(auth, own->issuer);
    const cgw_jwt_config *found = NULL;
    for (size_t i = 0; i < auth->jwt.count; i++) {
        if (!cgw_text_equals(origin_of(auth->jwt.at[i].provider.issuer), origin_of(auth->introspection.url)))
            continue;
        if (found)
            return NULL;
        found = &auth->jwt.at[i];
    }
    return found && (!own->user_prefix || has_same_prefix(own, &found->provider)) ? found : NULL;
}

bool cgw_introspection_speaks_for(const cgw_auth_config *auth, const char *issuer)
{
    const cgw_provider *own = &auth->introspection.provider;
    if (own->issuer)
        return strcmp(own->issuer, issuer) == 0;
    const cgw_jwt_config *entry = cgw_config_entry_of(auth, issuer);
    return !entry || entry == owner_of_endpoint(auth) || has_same_prefix(own, &entry->provider);
}

static void warn_of_shared_users(const cgw_value *section, const cgw_provider *own)
{
    const cgw_auth_config *auth = &section->reader->config->auth;
    const cgw_jwt_config *owner = owner_of_endpoint(auth);
    if (owner && (has_same_prefix(own, &owner->provider) || (own->issuer && !own->user_prefix)))
        return;
    const char *stranger = NULL;
    for (size_t i = 0; i < auth->jwt.count; i++) {
        const cgw_provider *entry = &auth->jwt.at[i].provider;
        bool is_comparable = own->issuer || origin_of(entry->issuer).len;
        if (&auth->jwt.at[i] != owner && is_comparable && entry->issuer && has_same_prefix(own, entry))
            stranger = entry->issuer;
    }
    if (stranger)
        cgw_reader_warn(section->reader, section->node,
                        "a user of this endpoint would be the user of that name at %.200s; give it a "
                        "`user_prefix` of its own, or the `issuer` whose users it has",
                        stranger);
}

bool cgw_introspection_finish(const cgw_value *section)
{
    const cgw_introspection_config *introspection = section->target;
    const cgw_provider *provider = &introspection->provider;
    if (!introspection->client_id != !introspection->client_secret)
        return cgw_value_refuse(section, "give both `client_id` and `client_secret`, or neither");
    warn_of_shared_users(section, provider);
    return finish_provider(section, provider);
}

/* The entries of `jwt`, and then `introspection`. */
static cgw_provider *provider_at(cgw_auth_config *auth, size_t index)
{
    return index < auth->jwt.count ? &auth->jwt.at[index].provider : &auth->introspection.provider;
}

static void find_longer_prefixes(cgw_reader *reader, cgw_provider *provider)
{
    cgw_auth_config *auth = &reader->config->auth;
    cgw_strings *longer = &provider->longer_prefixes;
    const char *own = provider->user_prefix ? provider->user_prefix : "";
    longer->at = cgw_pool_alloc(&reader->config->pool, (auth->jwt.count + 1) * sizeof *longer->at);
    for (size_t i = 0; i <= auth->jwt.count; i++) {
        char *other = provider_at(auth, i)->user_prefix;
        if (cgw_text_starts(cgw_text_of(other), cgw_text_of(own)) && strcmp(other, own) != 0)
            longer->at[longer->count++] = other;
    }
}

bool cgw_auth_finish(const cgw_value *section)
{
    cgw_auth_config *auth = &section->reader->config->auth;
    const cgw_node *tuning = cgw_node_key(section->node, "webhook_timeout");
    tuning = tuning ? tuning : cgw_node_key(section->node, "webhook_calls");
    if (tuning && !auth->webhook)
        return CGW_REFUSE(section->reader, tuning, "`%s` has no meaning without `webhook`", tuning->text);
    for (size_t i = 0; i <= auth->jwt.count; i++)
        find_longer_prefixes(section->reader, provider_at(auth, i));
    return check_not_empty(section, "jwt", auth->jwt.count);
}
