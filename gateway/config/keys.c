/* keys.c: every key of the configuration. To add one, add a field to config.h and a row here; then run
 * `UPDATE=1 node tests/e2e/config/manual.test.mjs` to rewrite the docs. Keys are read in this order. */
#include "config/keys.h"

#include "base/stats.h"
#include "config/checks.h"
#include "config/types.h"

#define IN_CONFIG(field) .offset = offsetof(cgw_config, field)
#define IN_BROKER(field) .offset = offsetof(cgw_broker, field)
#define IN_ROUTE(field) .offset = offsetof(cgw_route, field)
#define IN_PROVIDER(field) .offset = offsetof(cgw_provider, field)
#define IN_JWT(field) .offset = offsetof(cgw_jwt_config, field)
#define IN_INTROSPECTION(field) .offset = offsetof(cgw_introspection_config, field)
#define ARRAY(owner, items, length) .offset = offsetof(owner, items), .count_offset = offsetof(owner, length)
#define RANGE(from, to) .least = (from), .most = (to)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define SECTION(...) .section = (&(const cgw_section){__VA_ARGS__})

enum {
    TOPICS_ONLY = CGW_KEY_NOT_LOCAL | CGW_KEY_NOT_QUEUE,
    QUEUES_ONLY = CGW_KEY_NOT_LOCAL | CGW_KEY_NOT_TOPIC,
    READING = CGW_KEY_FOR_READERS | CGW_KEY_NOT_REPLY,
};

_Static_assert(CGW_WORKERS_MAX == 62, "the range of `workers` states it");

/* clang-format off */

static const cgw_key tls_keys[] = {
    {"cert", &cgw_type_cert, IN_CONFIG(tls.cert), .flags = CGW_KEY_REQUIRED | CGW_KEY_FILE,
     .help = "The certificate, followed by its chain."},
    {"key", &cgw_type_private_key, IN_CONFIG(tls.key), .flags = CGW_KEY_REQUIRED | CGW_KEY_FILE,
     .help = "Its private key, without a passphrase."},
    {0},
};

static const cgw_key admin_keys[] = {
    {"listen", &cgw_type_endpoint, IN_CONFIG(admin.listen), .flags = CGW_KEY_REQUIRED | CGW_KEY_RESTART,
     .help = "Where the admin port listens."},
    {"token", &cgw_type_secret, IN_CONFIG(admin.token), .flags = CGW_KEY_FILE,
     .help = "Guards the console and its API. Without it, a port off loopback serves only health and metrics."},
    {0},
};

static const cgw_key session_keys[] = {
    {"timeout", &cgw_type_duration, IN_CONFIG(session.timeout_ms), .fallback = "25s", RANGE("10ms", "1h"),
     .help = "The longest that a connect is held. Keep it below the idle time-out of any proxy."},
    {"expiry", &cgw_type_duration, IN_CONFIG(session.expiry_ms), .fallback = "90s", RANGE("10ms", "1d"),
     .help = "How long a session lives without a connect. A hidden tab may send only one a minute."},
    {"heartbeat", &cgw_type_duration, IN_CONFIG(session.heartbeat_ms), .fallback = "15s", RANGE("10ms", "1h"),
     .help = "How often an idle stream or WebSocket gets a heartbeat."},
    {0},
};

static const cgw_key limit_keys[] = {
    {"message_size", &cgw_type_size, IN_CONFIG(limits.message_size), .fallback = "1MB", RANGE("64B", "256MB"),
     .help = "The largest message, from a client or from a broker."},
    {"queue_size", &cgw_type_size, IN_CONFIG(limits.queue_size), .fallback = "4MB", RANGE("64B", "1GB"),
     .help = "What may wait for one session. Past it the session is ended."},
    {"total_queued", &cgw_type_size, IN_CONFIG(limits.total_queued), .fallback = "512MB", RANGE("64B", "1024GB"),
     .help = "What may wait for all sessions, counting a shared message once. Past it the longest queues are ended."},
    {"sessions", &cgw_type_count, IN_CONFIG(limits.sessions), .fallback = "100000", RANGE("0", "100000000"),
     .help = "Sessions at one time. Past it a handshake gets 429; 0 lifts it."},
    {"subscriptions", &cgw_type_count, IN_CONFIG(limits.subscriptions), .fallback = "1000", RANGE("0", "100000000"),
     .help = "Subscriptions of one session. Past it a subscribe gets 429; 0 lifts it."},
    {"publish_rate", &cgw_type_count, IN_CONFIG(limits.publish_rate), .fallback = "1000", RANGE("0", "100000000"),
     .help = "Publishes a second by one session. Past it a publish gets 429; 0 lifts it."},
    {"handshake_rate", &cgw_type_count, IN_CONFIG(limits.handshake_rate), .fallback = "5000", RANGE("0", "100000000"),
     .help = "Handshakes a second by all clients. Past it a handshake gets 429; 0 lifts it."},
    {"total_subscribed", &cgw_type_size, IN_CONFIG(limits.total_subscribed), .fallback = "1GB", RANGE("0", "1024GB"),
     .help = "The memory of all subscriptions. Past it a subscribe gets 429; 0 lifts it."},
    {"sessions_per_user", &cgw_type_count, IN_CONFIG(limits.sessions_per_user), .fallback = "0", RANGE("0", "100000000"),
     .help = "Sessions of one user. Past it a handshake gets 429; 0 lifts it."},
    {"sessions_per_address", &cgw_type_count, IN_CONFIG(limits.sessions_per_address), .fallback = "0", RANGE("0", "100000000"),
     .help = "Sessions from one address, which may hold twice as many connections and 8 more. Past it a handshake gets 429; 0 lifts it."},
    {"handshake_rate_per_address", &cgw_type_count, IN_CONFIG(limits.handshake_rate_per_address), .fallback = "0", RANGE("0", "100000000"),
     .help = "Handshakes a second from one address. Past it a handshake gets 429; 0 lifts it."},
    {"publish_rate_per_user", &cgw_type_count, IN_CONFIG(limits.publish_rate_per_user), .fallback = "0", RANGE("0", "100000000"),
     .help = "Publishes a second by all sessions of one user. Past it a publish gets 429; 0 lifts it."},
    {"subscribe_rate", &cgw_type_count, IN_CONFIG(limits.subscribe_rate), .fallback = "0", RANGE("0", "100000000"),
     .help = "Channels that one session may subscribe to in a second, and so in one request. Past it a subscribe gets 429; 0 lifts it."},
    {"links_per_session", &cgw_type_count, IN_CONFIG(limits.links_per_session), .fallback = "0", RANGE("0", "100000000"),
     .help = "Subscriptions of one session that need a link on demand. Past it a subscribe gets 429; 0 lifts it."},
    {"revocations", &cgw_type_count, IN_CONFIG(limits.revocations), .fallback = "100000", RANGE("1", "10000000"),
     .help = "Revocations that are listed at one time."},
    {"header_size", &cgw_type_size, IN_CONFIG(limits.header_size), .fallback = "16KB", RANGE("4KB", "128KB"),
     .flags = CGW_KEY_RESTART,
     .help = "The largest request head, with its cookies and token, that always fits."},
    {"request_timeout", &cgw_type_duration, IN_CONFIG(limits.request_timeout_ms), .fallback = "30s", RANGE("10ms", "1h"),
     .help = "The time that a client has to send a whole request, and its longest pause in reading."},
    {0},
};

static const cgw_key log_keys[] = {
    {"level", &cgw_type_choice, IN_CONFIG(log.level), .fallback = "info", CHOICES("debug", "info", "warn", "error"),
     .help = "The least level that is written."},
    {"format", &cgw_type_choice, IN_CONFIG(log.format), .fallback = "text", CHOICES("text", "json"),
     .help = "Plain lines, or one JSON object a line."},
    {"audit", &cgw_type_flag, IN_CONFIG(log.audit), .fallback = "false",
     .help = "Also writes a line for each session, subscription, refusal and operator's action."},
    {0},
};

static const cgw_key cluster_keys[] = {
    {"topic", &cgw_type_text, IN_CONFIG(cluster.topic), .flags = CGW_KEY_REQUIRED | CGW_KEY_RESTART,
     .help = "The broker's topic on which the gateways meet. No route can reach it."},
    {"broker", &cgw_type_name, IN_CONFIG(cluster.broker_name),
     .help = "Which broker, when there are several."},
    {"warm_up", &cgw_type_duration, IN_CONFIG(cluster.warm_up_ms), .fallback = "8s", RANGE("0", "5m"),
     .help = "The longest that the gateway waits for a peer's histories, at start and after a gap. A fill takes over 2s; 0 takes none."},
    {"timeout", &cgw_type_duration, IN_CONFIG(cluster.timeout_ms), .fallback = "4s", RANGE("2s", "25s"),
     .help = "A peer that is silent for so long counts as gone, and its users leave."},
    {0},
};

static const cgw_key stomp_keys[] = {
    {"path", &cgw_type_mount, IN_CONFIG(stomp.path), .flags = CGW_KEY_REQUIRED,
     .help = "Where its WebSockets open, such as `/stomp`."},
    {0},
};

static const cgw_key blazeds_keys[] = {
    {"path", &cgw_type_mount, IN_CONFIG(blazeds.path), .flags = CGW_KEY_REQUIRED,
     .help = "Where `amf`, `amfpolling`, `amflongpolling` and `streamingamf` are served, such as `/messagebroker`."},
    {"idle", &cgw_type_duration, IN_CONFIG(blazeds.idle_ms), .fallback = "30m", RANGE("0s", "1d"),
     .help = "Added to `session.expiry` for a client without a consumer, which does not poll."},
    {0},
};

static const cgw_key web_feed_keys[] = {
    {"secret", &cgw_type_secret, IN_CONFIG(websub.feeds.secret), .flags = CGW_KEY_FILE,
     .help = "From which each callback and its secret are derived. Give all gateways behind `url` the same 32 bytes or more. By default one is made, and kept in `data_dir`."},
    {"lease", &cgw_type_duration, IN_CONFIG(websub.feeds.lease_ms), .fallback = "1d", RANGE("1s", "365d"),
     .help = "The lease to ask a hub for."},
    {"retry", &cgw_type_duration, IN_CONFIG(websub.feeds.retry_ms), .fallback = "15m", RANGE("10ms", "1d"),
     .help = "The longest pause before a feed that has failed is tried again."},
    {"rate", &cgw_type_count, IN_CONFIG(websub.feeds.rate), .fallback = "200", RANGE("1", "10000"),
     .help = "Feeds a second that begin to subscribe or renew."},
    {0},
};

static const cgw_key websub_keys[] = {
    {"url", &cgw_type_url_prefix, IN_CONFIG(websub.url), .flags = CGW_KEY_REQUIRED | CGW_KEY_RESTART,
     .help = "This gateway's public address for WebSub, such as `https://push.example.com/websub`. It is served at that path."},
    {"callbacks", &cgw_type_url_prefix, ARRAY(cgw_config, websub.callbacks.at, websub.callbacks.count), .flags = CGW_KEY_LIST,
     .help = "Makes the gateway a hub, which calls only callbacks under these URLs."},
    {"hubs", &cgw_type_url_prefix, ARRAY(cgw_config, websub.hubs.at, websub.hubs.count), .flags = CGW_KEY_LIST,
     .help = "A route's `feed` is subscribed to only at a hub under these URLs."},
    {"ca", &cgw_type_cert_path, IN_CONFIG(websub.ca),
     .help = "The authorities to trust for outgoing calls, in place of the system's."},
    {"calls", &cgw_type_count, IN_CONFIG(websub.calls), .fallback = "512", RANGE("4", "10000"),
     .help = "Outgoing calls at one time. Further ones wait."},
    {"timeout", &cgw_type_duration, IN_CONFIG(websub.timeout_ms), .fallback = "10s", RANGE("100ms", "10m"),
     .help = "How long an outgoing call may take."},
    {"subscriptions", &cgw_type_count, IN_CONFIG(websub.subscriptions), .fallback = "10000", RANGE("1", "1000000"),
     .help = "The hub's subscriptions, with those that are not verified yet. Past it a request gets 429."},
    {"lease", &cgw_type_duration, IN_CONFIG(websub.lease_ms), .fallback = "1d", RANGE("1s", "365d"),
     .help = "The longest lease that the hub grants, which is also its default."},
    {"retry", &cgw_type_duration, IN_CONFIG(websub.retry_ms), .fallback = "1m", RANGE("10ms", "1d"),
     .help = "The hub's longest pause before it tries a delivery again."},
    {"feeds", SECTION(.keys = web_feed_keys),
     .help = "For the routes that have a `feed`."},
    {0},
};

static const cgw_key event_keys[] = {
    {"topic", &cgw_type_text, IN_CONFIG(events.topic), .flags = CGW_KEY_REQUIRED,
     .help = "The broker's topic that gets them."},
    {"broker", &cgw_type_name, IN_CONFIG(events.broker_name),
     .help = "Which broker, when there are several."},
    {0},
};

/* For the structs that start with a cgw_provider. */
#define PROVIDER_KEYS \
    {"audience", &cgw_type_text, ARRAY(cgw_provider, audience.at, audience.count), .flags = CGW_KEY_LIST, \
     .help = "A token's `aud` must name one of these."}, \
    {"claims", &cgw_type_claims, IN_PROVIDER(claims), \
     .help = "Claims that every token must have, each with this value or with any one of a list."}, \
    {"user_claim", &cgw_type_text, IN_PROVIDER(user_claim), .fallback = "sub", \
     .help = "The claim that names the user."}, \
    {"user_prefix", &cgw_type_text, IN_PROVIDER(user_prefix), \
     .help = "Goes before each user's name, to keep this provider's users apart from another's."}, \
    {"ca", &cgw_type_cert_path, IN_PROVIDER(ca), \
     .help = "The authorities to trust for calls to the provider, in place of the system's."}, \
    {"cookie", &cgw_type_name, IN_PROVIDER(cookie), \
     .help = "A cookie that may carry the token, of any provider."}, \
    {"query", &cgw_type_flag, IN_PROVIDER(query), .fallback = "false", \
     .help = "Whether the plain stream takes any provider's token as `?access_token=`, which proxies may log."}

static const cgw_key jwt_keys[] = {
    {"issuer", &cgw_type_text, IN_PROVIDER(issuer),
     .help = "What a token's `iss` must be. Without one of the next three keys, OpenID discovery finds its key set."},
    {"secret", &cgw_type_secret, IN_JWT(secret), .flags = CGW_KEY_FILE,
     .help = "The shared secret of HS256 tokens; use 32 bytes or more."},
    {"public_key", &cgw_type_public_key, IN_JWT(public_key), .flags = CGW_KEY_FILE,
     .help = "A key, or a certificate that holds one: " CGW_KEY_KINDS "."},
    {"jwks_url", &cgw_type_http_url, IN_JWT(jwks_url),
     .help = "Where the provider publishes its keys."},
    {"algorithms", &cgw_type_choice, ARRAY(cgw_jwt_config, listed.at, listed.count), .flags = CGW_KEY_LIST,
     .choices = cgw_algorithm_names,
     .help = "Allows only these, of those that the key is for."},
    PROVIDER_KEYS,
    {"shares_users", &cgw_type_flag, IN_JWT(shares_users), .fallback = "false",
     .help = "Allows the `user_prefix` of an earlier entry, or none like it, as both issuers name the same people."},
    {"logout_audience", &cgw_type_text, ARRAY(cgw_jwt_config, logout_audience.at, logout_audience.count),
     .flags = CGW_KEY_LIST,
     .help = "A logout token's `aud`, which is the client that signed the user in. The default is `audience`."},
    {0},
};

static const cgw_key introspection_keys[] = {
    {"url", &cgw_type_http_url, IN_INTROSPECTION(url), .flags = CGW_KEY_REQUIRED,
     .help = "The provider's introspection endpoint."},
    {"client_id", &cgw_type_text, IN_INTROSPECTION(client_id),
     .help = "The gateway's name there, sent by HTTP Basic authentication."},
    {"client_secret", &cgw_type_secret, IN_INTROSPECTION(client_secret), .flags = CGW_KEY_FILE,
     .help = "Its secret."},
    {"interval", &cgw_type_duration, IN_INTROSPECTION(interval_ms), .fallback = "1m", RANGE("1s", "1d"),
     .help = "How long an answer holds, and so how often the token of a session is checked again."},
    {"timeout", &cgw_type_duration, IN_INTROSPECTION(timeout_ms), .fallback = "4s", RANGE("10ms", "1m"),
     .help = "Without an answer by then, a new token gets 503."},
    {"calls", &cgw_type_count, IN_INTROSPECTION(calls), .fallback = "32", RANGE("1", "1000"),
     .help = "The most calls in flight."},
    {"issuer", &cgw_type_text, IN_PROVIDER(issuer),
     .help = "What an answer's `iss` must be, if it has one."},
    PROVIDER_KEYS,
    {0},
};

static const cgw_key auth_keys[] = {
    {"jwt", SECTION(jwt_keys, sizeof(cgw_jwt_config), cgw_jwt_finish), ARRAY(cgw_config, auth.jwt.at, auth.jwt.count),
     .flags = CGW_KEY_LIST | CGW_KEY_OFTEN_ONE, .most = "64",
     .help = "Whose signed tokens pass. In a list, a token's `iss` picks the entry."},
    {"introspection", SECTION(introspection_keys, .finish = cgw_introspection_finish), IN_CONFIG(auth.introspection),
     .help = "Asks a provider about opaque tokens (RFC 7662), and without `jwt` about all tokens."},
    {"webhook", &cgw_type_http_url, IN_CONFIG(auth.webhook),
     .help = "Gets a POST for each `webhook` rule; 2xx allows."},
    {"webhook_timeout", &cgw_type_duration, IN_CONFIG(auth.webhook_timeout_ms), .fallback = "3s", RANGE("10ms", "1m"),
     .help = "Silence for so long refuses."},
    {"webhook_calls", &cgw_type_count, IN_CONFIG(auth.webhook_calls), .fallback = "256", RANGE("1", "10000"),
     .help = "The most calls in flight."},
    {0},
};

static const cgw_key broker_keys[] = {
    {"url", &cgw_type_broker_url, ARRAY(cgw_broker, urls, url_count), .most = "64",
     .flags = CGW_KEY_REQUIRED | CGW_KEY_LIST,
     .help = "`amqp://HOST:5672`, or `amqps://` or `amqp+ssl://` for TLS (port 5671). It may hold "
             "`USER:PASSWORD@` and `/VHOST`, percent-encoded. A list fails over."},
    {"user", &cgw_type_text, IN_BROKER(user),
     .help = "The name to log in with."},
    {"password", &cgw_type_secret, IN_BROKER(password), .flags = CGW_KEY_FILE,
     .help = "Its password."},
    {"vhost", &cgw_type_text, IN_BROKER(vhost),
     .help = "The virtual host, on RabbitMQ."},
    {"ca", &cgw_type_cert_path, IN_BROKER(ca),
     .help = "Authorities to trust besides the system's."},
    {"cert", &cgw_type_cert_path, IN_BROKER(cert),
     .help = "A client certificate."},
    {"key", &cgw_type_private_key_path, IN_BROKER(key),
     .help = "Its private key, without a passphrase."},
    {"dialect", &cgw_type_choice, IN_BROKER(dialect), .fallback = "auto",
     CHOICES("auto", "activemq", "artemis", "rabbitmq3", "rabbitmq4", "generic"),
     .help = "How addresses are spelled; `auto` goes by what the broker calls itself."},
    {"idle_timeout", &cgw_type_duration, IN_BROKER(idle_timeout_ms), .fallback = "20s", RANGE("100ms", "1h"),
     .help = "A broker that is silent for so long counts as gone. Azure Service Bus needs at least 20s."},
    {"unready_after", &cgw_type_duration, IN_BROKER(unready_after_ms), .fallback = "0", RANGE("0", "1h"),
     .help = "Fails `/readyz` once the gateway has been without this broker for so long; 0 never does."},
    {0},
};

static const cgw_key history_keys[] = {
    {"messages", &cgw_type_count, IN_ROUTE(history.messages), .fallback = "10000", RANGE("1", "1000000000"),
     .help = "The most messages kept."},
    {"size", &cgw_type_size, IN_ROUTE(history.size), .fallback = "128MB", RANGE("1B", "1024GB"),
     .help = "The most bytes kept."},
    {"age", &cgw_type_duration, IN_ROUTE(history.age_ms), .fallback = "0", RANGE("0", "3650d"),
     .help = "The longest that a message is kept; 0 lifts it."},
    {"on_subscribe", &cgw_type_on_subscribe, IN_ROUTE(history), .fallback = "0",
     .help = "What a subscriber gets that asks for no replay: the last few messages, or the last of each channel."},
    {0},
};

static const cgw_key header_keys[] = {
    {"to_client", &cgw_type_text, ARRAY(cgw_route, headers_to_client.at, headers_to_client.count),
     .flags = CGW_KEY_LIST, .most = "64",
     .help = "From a broker's message to its delivery."},
    {"to_broker", &cgw_type_text, ARRAY(cgw_route, headers_to_broker.at, headers_to_broker.count),
     .flags = CGW_KEY_LIST, .most = "64",
     .help = "From a publish to the broker's message; never `cometgw_user`."},
    {0},
};

static const cgw_key reply_keys[] = {
    {"timeout", &cgw_type_duration, IN_ROUTE(reply.timeout_ms), .fallback = "5s", RANGE("10ms", "1h"),
     .help = "Without a reply by then, the call fails with 504."},
    {"many", &cgw_type_flag, IN_ROUTE(reply.many), .fallback = "false",
     .help = "Lets several replies through until the time-out."},
    {0},
};

static const cgw_key route_keys[] = {
    {"channel", &cgw_type_text, IN_ROUTE(channel), .flags = CGW_KEY_REQUIRED,
     .help = "The channels that the route owns, as a template such as `/prices/{symbol}`."},
    {"topic", &cgw_type_text, IN_ROUTE(address),
     .help = "The broker's topic, as a template such as `PRICES.{symbol}`."},
    {"queue", &cgw_type_text, IN_ROUTE(address),
     .help = "The broker's queue, likewise. With neither, the route is local to this gateway."},
    {"broker", &cgw_type_name, IN_ROUTE(broker_name), .flags = CGW_KEY_NOT_LOCAL,
     .help = "Which broker, when there are several."},
    {"subscribe", &cgw_type_rule, ARRAY(cgw_route, subscribe.at, subscribe.count), .fallback = "nobody",
     .flags = CGW_KEY_LIST,
     .help = "Who may subscribe: `nobody`, `anyone`, `users`, `{claims: {...}}`, `{scope: WORD}` or `webhook`; any one of a list."},
    {"publish", &cgw_type_rule, ARRAY(cgw_route, publish.at, publish.count), .fallback = "nobody",
     .flags = CGW_KEY_LIST,
     .help = "Who may publish, likewise."},
    {"feed", &cgw_type_http_url, ARRAY(cgw_route, feeds.at, feeds.count), .flags = CGW_KEY_LIST | CGW_KEY_NOT_REPLY,
     .help = "Subscribes to these URLs by WebSub, and publishes each notification on the route."},
    {"selector", &cgw_type_text, IN_ROUTE(selector), .flags = CGW_KEY_NOT_LOCAL | READING,
     .help = "A JMS selector, which the broker applies. RabbitMQ has none."},
    {"exchange", &cgw_type_text, IN_ROUTE(exchange), .flags = TOPICS_ONLY,
     .help = "The exchange on RabbitMQ, if not `amq.topic`."},
    {"links", &cgw_type_either, IN_ROUTE(exact_links), .fallback = "standing", CHOICES("standing", "exact"),
     .flags = TOPICS_ONLY | READING,
     .help = "One link for the whole route, or one for each channel that has a subscriber."},
    {"max_links", &cgw_type_count, IN_ROUTE(max_links), .fallback = "5000", RANGE("1", "1000000"),
     .flags = CGW_KEY_NOT_LOCAL | READING,
     .help = "The most links that the route opens on demand."},
    {"source_queue", &cgw_type_text, IN_ROUTE(source_queue), .flags = TOPICS_ONLY | READING,
     .help = "Reads the topic from this queue, which the operator has bound to it. It may hold `{instance}`."},
    {"persistence", &cgw_type_choice, IN_ROUTE(persistence), CHOICES("none", "memory", "durable"),
     .help = "The default is `durable` for a queue, `memory` where `history` is given, and otherwise `none`."},
    {"history", SECTION(.keys = history_keys), .flags = CGW_KEY_NOT_QUEUE | READING,
     .help = "What a `memory` or `durable` route keeps for replay."},
    {"prefetch", &cgw_type_count, IN_ROUTE(prefetch), .fallback = "20", RANGE("1", "100000"),
     .flags = QUEUES_ONLY | READING,
     .help = "The most unconfirmed messages that one session holds."},
    {"confirm", &cgw_type_either, IN_ROUTE(manual_confirm), .fallback = "auto", CHOICES("auto", "manual"),
     .flags = QUEUES_ONLY | READING,
     .help = "Whether receipt confirms a message, or the client does once its work is done."},
    {"max_attempts", &cgw_type_count, IN_ROUTE(max_attempts), .fallback = "0", RANGE("0", "1000000"),
     .flags = QUEUES_ONLY | READING,
     .help = "Rejects a message after this many failed attempts; 0 leaves that to the broker's own policy."},
    {"require_ack", &cgw_type_flag, IN_ROUTE(require_ack), .fallback = "false", .flags = READING,
     .help = "Refuses subscribers that lack the ack extension."},
    {"max_rate", &cgw_type_rate, IN_ROUTE(min_interval_ms), .fallback = "0", RANGE("0", "1000"),
     .flags = CGW_KEY_NOT_QUEUE | READING,
     .help = "Deliveries a second for each channel and client, where the newest value wins; 0 lifts it."},
    {"presence", &cgw_type_flag, IN_ROUTE(presence), .fallback = "false", .flags = READING,
     .help = "Lets the subscribers of a channel see who else subscribes to it."},
    {"recipient", &cgw_type_text, IN_ROUTE(recipient), .flags = TOPICS_ONLY | READING,
     .help = "The message property that names the one user who gets the message."},
    {"reply", SECTION(reply_keys, .finish = cgw_reply_finish),
     .flags = CGW_KEY_SWITCH | CGW_KEY_NOT_LOCAL | CGW_KEY_FOR_WRITERS,
     .help = "Makes a publish a request, whose reply goes to the caller alone."},
    {"ttl", &cgw_type_duration, IN_ROUTE(ttl_ms), RANGE("0", "49d"),
     .flags = CGW_KEY_NOT_LOCAL | CGW_KEY_FOR_WRITERS,
     .help = "The lifetime of a published message; 0 lifts it. A `reply` route's default is its time-out."},
    {"body", &cgw_type_choice, IN_ROUTE(body), .fallback = "auto", CHOICES("auto", "json", "text", "base64", "map"),
     .flags = CGW_KEY_NOT_LOCAL,
     .help = "How a broker's body becomes `data`; `map` sends objects as MapMessages."},
    {"headers", SECTION(.keys = header_keys), .flags = CGW_KEY_NOT_LOCAL,
     .help = "The message properties that cross, in `ext.headers`."},
    {0},
};

static const cgw_key root_keys[] = {
    {"listen", &cgw_type_endpoint, IN_CONFIG(listen), .fallback = "127.0.0.1:8080", .flags = CGW_KEY_RESTART,
     .help = "Where clients connect. A port alone means loopback; `0.0.0.0:8080` means every IPv4 address."},
    {"path", &cgw_type_mount, IN_CONFIG(path), .fallback = "/cometd",
     .help = "Where Bayeux is served."},
    {"tls", SECTION(tls_keys, .finish = cgw_tls_finish),
     .help = "Serves HTTPS and WSS in place of HTTP. Adding or removing it needs a restart."},
    {"origins", &cgw_type_origin, ARRAY(cgw_config, origins.at, origins.count), .flags = CGW_KEY_LIST,
     .help = "The sites whose pages may connect, besides the request's own host; `\"*\"` allows all."},
    {"trusted_proxies", &cgw_type_network, ARRAY(cgw_config, trusted_proxies, trusted_proxy_count),
     .flags = CGW_KEY_LIST,
     .help = "The peers whose `X-Forwarded-*` headers are believed, as in `10.0.0.0/8`."},
    {"static", &cgw_type_folder, IN_CONFIG(static_dir),
     .help = "Files to serve at `/`."},
    {"workers", &cgw_type_count, IN_CONFIG(workers), RANGE("1", "62"), .flags = CGW_KEY_RESTART,
     .help = "HTTP threads. The default is the CPUs that the process may use, by affinity and cgroup quota."},
    {"http_fast_path", &cgw_type_flag, IN_CONFIG(http_fast_path), .fallback = "true", .flags = CGW_KEY_RESTART,
     .help = "Saves CPU and memory by relying on libmicrohttpd's internals, if its version is a tested one. `false` keeps to its documented API, with which 0.9.75 serves `wss://` very slowly."},
    {"io_uring", &cgw_type_flag, IN_CONFIG(io_uring), .fallback = "true", .flags = CGW_KEY_RESTART,
     .help = "Sends each fan-out in one system call, where the kernel and the container allow io_uring."},
    {"compression", &cgw_type_flag, IN_CONFIG(compression), .fallback = "false",
     .help = "Offers `permessage-deflate` on WebSockets, and gzip on large poll responses."},
    {"data_dir", &cgw_type_folder, IN_CONFIG(data_dir), .flags = CGW_KEY_RESTART,
     .help = "Where durable topic routes keep their history. One process locks it."},
    {"instance", &cgw_type_name, IN_CONFIG(instance), .flags = CGW_KEY_RESTART,
     .help = "Names this gateway's durable subscriptions. The default is made once and kept in `data_dir`."},
    {"drain", &cgw_type_duration, IN_CONFIG(drain_ms), .fallback = "10s", RANGE("0", "1h"),
     .help = "The time over which clients are released on SIGTERM or SIGINT."},
    {"watch", &cgw_type_flag, IN_CONFIG(watch), .fallback = "false",
     .help = "Reloads when this file, or one that it names, changes."},
    {"admin", SECTION(.keys = admin_keys),
     .help = "The port for health checks, metrics and the console. It is off unless given."},
    {"session", SECTION(.keys = session_keys),
     .help = "The timing of sessions."},
    {"limits", SECTION(.keys = limit_keys),
     .help = "Bounds on what clients can cost."},
    {"log", SECTION(.keys = log_keys),
     .help = "The log, which goes to stderr."},
    {"auth", SECTION(auth_keys, .finish = cgw_auth_finish),
     .help = "Who users are, and who decides for them."},
    {"cluster", SECTION(.keys = cluster_keys),
     .help = "Makes the gateways on one broker a fleet. It is off unless given."},
    {"stomp", SECTION(.keys = stomp_keys),
     .help = "Serves the same routes by STOMP over WebSocket. It is off unless given."},
    {"blazeds", SECTION(.keys = blazeds_keys),
     .help = "Serves the same routes to Flex applications, by BlazeDS's protocol. It is off unless given."},
    {"websub", SECTION(.keys = websub_keys),
     .help = "Pushes channels to servers, and takes in feeds, by WebSub. It is off unless given."},
    {"events", SECTION(.keys = event_keys),
     .help = "Tells back ends who came, left and subscribed. It is off unless given."},
    {"brokers", SECTION(broker_keys, sizeof(cgw_broker), cgw_broker_finish),
     ARRAY(cgw_config, brokers, broker_count), .flags = CGW_KEY_NAMED, .most = "64",
     .help = "The brokers, each under a name of your choice."},
    {"routes", SECTION(route_keys, sizeof(cgw_route), cgw_route_finish),
     ARRAY(cgw_config, routes, route_count), .flags = CGW_KEY_LIST, .most = "10000",
     .help = "The routes, in order: the first that matches a channel owns it."},
    {0},
};

/* clang-format on */

const cgw_section cgw_root_section = {root_keys, .finish = cgw_root_finish};
