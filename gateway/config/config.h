/* config.h: the configuration as an immutable, reference-counted snapshot, which any thread may read. A
 * reload makes a new one (load.h). Strings are NULL when not given, paths are absolute, and a KEY_file is
 * already read into the field of its KEY. */
#pragma once

#include <netinet/in.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"
#include "base/log.h"
#include "config/algorithm.h"
#include "config/cluster_settings.h"
#include "config/events.h"
#include "mapping/body.h"
#include "mapping/dialect.h"
#include "mapping/mapping.h"

typedef struct {
    char **at;
    size_t count;
} cgw_strings;

/* `host` is a name or an address, without brackets; NULL when not given. */
typedef struct {
    char *host;
    uint16_t port;
} cgw_endpoint;

/* IPv4 networks are held as mapped addresses, with 96 added to `bits`. */
typedef struct {
    struct in6_addr address;
    unsigned bits;
} cgw_network;

typedef struct {
    cgw_endpoint endpoint;
    bool tls;
    char *user, *password, *vhost; /* as the URL had them; the broker's own fields are the ones to use */
} cgw_broker_url;

typedef struct cgw_broker {
    uint64_t id; /* equal across reloads while no setting of the broker changes, nor its TLS files */
    char *name;
    cgw_broker_url *urls;
    size_t url_count;
    char *user, *password, *vhost;
    char *ca, *cert, *key; /* paths */
    cgw_dialect_id dialect;
    int64_t idle_timeout_ms;  /* a broker that is silent for so long counts as gone */
    int64_t unready_after_ms; /* 0: never */
} cgw_broker;

/* With `is_variable`, `value` names a variable of the channel. A `name` of NULL asks for a scope. */
typedef struct {
    char *name, *value;
    bool is_variable;
} cgw_claim_test;

typedef enum {
    CGW_RULE_NOBODY,
    CGW_RULE_ANYONE,
    CGW_RULE_USERS,
    CGW_RULE_CLAIMS,
    CGW_RULE_WEBHOOK
} cgw_rule_kind;

typedef struct {
    cgw_rule_kind kind;
    cgw_claim_test *claims; /* all must hold */
    size_t claim_count;
    bool names_variable; /* one of the tests does, so the rule depends on the channel */
} cgw_rule;

/* Any one rule allows. `nobody` is left out, so a count of 0 means nobody. */
typedef struct {
    cgw_rule *at;
    size_t count;
} cgw_rules;

typedef enum { CGW_ROUTE_LOCAL, CGW_ROUTE_TOPIC, CGW_ROUTE_QUEUE } cgw_route_kind;
typedef enum { CGW_PERSIST_NONE, CGW_PERSIST_MEMORY, CGW_PERSIST_DURABLE } cgw_persistence;

typedef struct {
    int64_t messages, size;
    int64_t age_ms;       /* 0: no limit */
    int64_t on_subscribe; /* a count */
    bool latest;          /* on_subscribe: latest */
} cgw_history_limits;

typedef struct {
    /* Equal across reloads while the route's messages stay the same ones: it covers the channel, broker id,
     * address, selector, persistence and the way of linking, but no rule, rate, limit or body setting. */
    uint64_t id;
    size_t index; /* in the snapshot's `routes` */
    cgw_route_kind kind;
    char *channel, *address, *selector; /* the templates as written */
    cgw_mapping *mapping;
    const cgw_broker *broker; /* NULL for a local route */
    char *broker_name;        /* as written, if it was */
    char *exchange;
    bool exact_links;   /* as written; see `on_demand` */
    char *source_queue; /* may hold {instance} */
    cgw_rules subscribe, publish;
    cgw_strings feeds; /* URLs */

    /* Derived. A `standing` route keeps one receiver link open for all its channels; an `on_demand` route
     * opens links as clients subscribe. A readable topic is either; a readable queue is on demand, unless it
     * is a reply route. Only standing routes, and local ones without identity, can have a history. */
    bool standing, on_demand, has_history;

    cgw_persistence persistence;
    cgw_history_limits history;
    cgw_body_mode body;
    cgw_strings headers_to_client, headers_to_broker;
    char *recipient;
    int64_t ttl_ms;          /* 0: none */
    int64_t min_interval_ms; /* from max_rate; 0: none */
    int64_t prefetch, max_attempts, max_links;
    bool require_ack, manual_confirm, presence;
    struct {
        bool enabled, many;
        int64_t timeout_ms;
    } reply;
} cgw_route;

/* Whether anything is published on it, by clients or by feeds. */
static inline bool cgw_route_writes(const cgw_route *route)
{
    return route->publish.count || route->feeds.count;
}

typedef struct {
    char *name;
    cgw_strings values; /* any one will do */
} cgw_required_claim;

typedef struct {
    cgw_required_claim *at;
    size_t count;
} cgw_required_claims;

/* What is asked of an identity provider's tokens, signed or introspected, and how they name a user. */
typedef struct {
    char *issuer;
    cgw_strings audience; /* a token must name one of them, if any is given */
    cgw_required_claims claims;
    char *user_claim, *user_prefix;
    cgw_strings longer_prefixes; /* those of other providers that a user of this one could start with */
    char *ca;                    /* a path */
    char *cookie;                /* as written; see cgw_auth_config */
    bool query;                  /* likewise */
} cgw_provider;

/* One entry of `auth.jwt`. It has exactly one of the four sources of keys. */
typedef struct {
    cgw_provider provider;
    char *secret;
    char *public_key; /* PEM text */
    char *jwks_url;
    char *discovery_url;
    struct {
        cgw_algorithm *at;
        size_t count;
    } listed;                  /* as written */
    cgw_algorithms algorithms; /* those, or else all */
    cgw_strings logout_audience;
    bool shares_users;
} cgw_jwt_config;

typedef struct {
    cgw_provider provider;
    char *url; /* NULL if tokens are not introspected */
    char *client_id, *client_secret;
    int64_t interval_ms, timeout_ms, calls;
} cgw_introspection_config;

typedef struct {
    struct {
        cgw_jwt_config *at;
        size_t count;
        /* Gathered from the entries and from `introspection`: whether tokens count at all, and where. */
        bool enabled, query;
        char *cookie;
    } jwt;
    cgw_introspection_config introspection;
    char *webhook;
    int64_t webhook_timeout_ms, webhook_calls;
} cgw_auth_config;

/* A flag or a variable that takes the place of a key of the file. */
typedef struct {
    const char *origin; /* names it in an error: "--listen", "COMETGW_LISTEN" */
    /* Dotted, as "admin.listen". "broker.KEY" is a key of the only broker, and "topic" adds a route from
     * CHANNEL=TOPIC. Repeats of a key make a list. */
    const char *key;
    const char *value;
} cgw_override;

typedef struct {
    const cgw_override *at;
    size_t count;
} cgw_overrides;

/* The URLs are in normal form: see url_prefix.h. */
typedef struct {
    char *url;        /* NULL: off. It does not end in a slash. */
    const char *path; /* the end of `url` */
    cgw_strings callbacks, hubs;
    char *ca; /* a path */
    int64_t calls, timeout_ms;
    int64_t subscriptions, lease_ms, retry_ms; /* of the hub */
    struct {
        char *secret; /* or NULL */
        int64_t lease_ms, retry_ms, rate;
        int64_t count; /* derived: the feeds of all routes */
    } feeds;
} cgw_websub_config;

typedef struct cgw_config {
    atomic_uint refs;
    char *file;           /* NULL when it came from flags or variables */
    cgw_strings sources;  /* every file that was read for it, `file` included */
    cgw_strings warnings; /* each a whole line, placed like an error */

    cgw_endpoint listen;
    char *path; /* starts with a slash and does not end in one */
    struct {
        char *cert, *key; /* PEM text, checked to be a pair */
    } tls;
    cgw_strings origins; /* as browsers send them: lower case, no default port, no slash; or "*" */
    cgw_network *trusted_proxies;
    size_t trusted_proxy_count;
    char *static_dir;
    int64_t workers; /* 1 to CGW_WORKERS_MAX */
    bool http_fast_path, io_uring, compression;
    struct {
        cgw_endpoint listen;
        char *token;
    } admin;
    char *data_dir, *instance;
    struct {
        int64_t timeout_ms, expiry_ms;
        int64_t heartbeat_ms; /* on an idle stream or WebSocket */
    } session;
    struct {
        int64_t message_size, queue_size, total_queued; /* bytes */
        int64_t sessions, subscriptions;                /* 0 lifts it */
        int64_t publish_rate, handshake_rate;           /* a second; 0 lifts it */
        int64_t total_subscribed, links_per_session;    /* 0 lifts these, and the five below */
        int64_t sessions_per_user, sessions_per_address;
        int64_t publish_rate_per_user, handshake_rate_per_address;
        int64_t subscribe_rate;
        int64_t revocations;
        int64_t header_size;        /* the largest request head that always fits */
        int64_t request_timeout_ms; /* to send a whole request; also the longest pause in reading output */
    } limits;
    int64_t drain_ms;
    bool watch;
    bool keeps_originals; /* derived: some protocol gives its clients bodies as their publishers sent them */
    struct {
        cgw_log_level level;
        cgw_log_format format;
        bool audit;
    } log;
    cgw_events_config events;
    struct {
        char *path; /* NULL: off */
    } stomp;
    struct {
        char *path; /* NULL: off */
        int64_t idle_ms;
    } blazeds;
    cgw_websub_config websub;
    cgw_cluster_config cluster;
    cgw_auth_config auth;

    cgw_broker *brokers;
    size_t broker_count;
    cgw_route *routes;
    size_t route_count;

    /* Private. */
    cgw_overrides overrides;
    struct cgw_route_table *table;
    struct cgw_pool *pool; /* owns the strings and arrays above */
} cgw_config;

/* Returns `config`. */
cgw_config *cgw_config_ref(cgw_config *config);
/* Accepts NULL. */
void cgw_config_unref(cgw_config *config);

/* "SCHEME://HOST:PORT" and then `path`, with brackets around an IPv6 address. The caller frees it. */
char *cgw_endpoint_url(const char *scheme, cgw_endpoint endpoint, const char *path);
/* The first route whose template takes `channel`, or NULL. Its cost does not grow with the routes. */
const cgw_route *cgw_config_route_of(const cgw_config *config, const char *channel);
/* The entry of `auth.jwt` that has this `issuer`, or NULL. Accepts NULL. */
const cgw_jwt_config *cgw_config_entry_of(const cgw_auth_config *auth, const char *issuer);
/* Whether `address`, which may be NULL, is cluster.topic. No route reaches that, on any broker. */
bool cgw_config_is_cluster_topic(const cgw_config *config, const char *address);
/* The first key that differs and cannot change without a restart, or NULL. */
const char *cgw_config_restart_key(const cgw_config *running, const cgw_config *next);

#define CGW_NAME_RULE "up to 64 letters, digits and - _ ."
/* Whether `text` can name an instance or a broker. */
bool cgw_config_is_name(const char *text);
