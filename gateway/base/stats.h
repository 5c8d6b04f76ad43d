/* stats.h: the counters behind /metrics and the console. They are atomic and last as long as the process: any
 * thread writes them, and the admin thread reads. admin/metrics.c gives each its name. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

#define CGW_DROP_REASONS(X)                                                                               \
    X(BAD_BODY, "bad_body", "The body could not be turned into JSON.")                                    \
    X(TOO_LARGE, "too_large", "The message is over limits.message_size.")                                 \
    X(NO_TOPIC, "no_topic", "The message names no topic, or one outside its link.")                       \
    X(NO_CHANNEL, "no_channel", "The message maps to no channel, or to one that another route owns.")     \
    X(NO_RECIPIENT, "no_recipient", "The message lacks the property that names its recipient.")           \
    X(EXPIRED, "expired", "The message outlived its time to live.")                                       \
    X(MAX_ATTEMPTS, "max_attempts", "The message was rejected after its route's max_attempts.")           \
    X(LATE_REPLY, "late_reply", "The reply matches no request that is still waiting.")                    \
    X(WORKER_FULL, "worker_full", "A worker was too far behind, and its subscribers were told of a gap.") \
    X(THROTTLED, "throttled", "A newer value replaced this one under max_rate.")                          \
    X(SESSION_ENDED, "session_ended", "The session ended with the message still queued.")

/* What this gateway cannot call delivered, though it dropped nothing. */
#define CGW_LOSS_REASONS(X)                                                                             \
    X(UNCONFIRMED, "unconfirmed", "It was sent, but the session ended before its client confirmed it.") \
    X(NO_SESSION, "no_session",                                                                         \
      "Its recipient was not subscribed on this gateway. Another one, or a replay, may deliver it.")

#define CGW_END_REASONS(X)                                                                             \
    X(DISCONNECTED, "disconnected", "The client said goodbye, or its stream or STOMP socket closed.")  \
    X(EXPIRED, "expired", "Its client was silent for session.expiry, or its lease ended.")             \
    X(QUEUE_FULL, "queue_full", "The client fell further behind than limits.queue_size.")              \
    X(TOTAL_QUEUED, "total_queued", "Its queue was the longest when limits.total_queued was reached.") \
    X(TOKEN_EXPIRED, "token_expired", "Its token expired and was not renewed.")                        \
    X(REFUSED, "refused", "A stream or a callback was refused, or STOMP had an ERROR.")                \
    X(OPERATOR, "operator", "An operator ended it in the console.")                                    \
    X(DRAINED, "drained", "The gateway was stopping.")                                                 \
    X(REVOKED, "revoked", "Its token was revoked.")

/* The labels are Bayeux connection types, up to the plain stream. */
#define CGW_TRANSPORTS(X)                   \
    X(LONG_POLLING, "long-polling")         \
    X(CALLBACK_POLLING, "callback-polling") \
    X(EVENTSOURCE, "eventsource")           \
    X(WEBSOCKET, "websocket")               \
    X(STREAM, "stream")                     \
    X(STOMP, "stomp")                       \
    X(AMF, "amf")                           \
    X(WEBSUB, "websub")

#define CGW_AS_DROP(id, label, help) CGW_DROP_##id,
#define CGW_AS_LOSS(id, label, help) CGW_LOSS_##id,
#define CGW_AS_END(id, label, help) CGW_END_##id,
#define CGW_AS_TRANSPORT(id, label) CGW_TRANSPORT_##id,
typedef enum { CGW_DROP_REASONS(CGW_AS_DROP) CGW_DROP_COUNT } cgw_drop_reason;
typedef enum { CGW_LOSS_REASONS(CGW_AS_LOSS) CGW_LOSS_COUNT } cgw_loss_reason;
typedef enum { CGW_END_REASONS(CGW_AS_END) CGW_END_COUNT } cgw_end_reason;
typedef enum { CGW_TRANSPORTS(CGW_AS_TRANSPORT) CGW_TRANSPORT_COUNT } cgw_transport;

extern const char *const cgw_drop_labels[CGW_DROP_COUNT];
extern const char *const cgw_loss_labels[CGW_LOSS_COUNT];
extern const char *const cgw_end_labels[CGW_END_COUNT];
extern const char *const cgw_transport_labels[CGW_TRANSPORT_COUNT];

/* How the subscription to a route's `feed` stands, the worst first; and what became of a notification. */
typedef enum {
    CGW_WEB_FEED_DENIED,
    CGW_WEB_FEED_FAILING,
    CGW_WEB_FEED_PENDING,
    CGW_WEB_FEED_ACTIVE,
    CGW_WEB_FEED_STATES
} cgw_web_feed_state;
typedef enum {
    CGW_NOTIFICATION_PUBLISHED,
    CGW_NOTIFICATION_FAILED,
    CGW_NOTIFICATION_BAD_SIGNATURE,
    CGW_NOTIFICATION_OUTCOMES
} cgw_notification_outcome;
extern const char *const cgw_web_feed_state_labels[CGW_WEB_FEED_STATES];
extern const char *const cgw_notification_labels[CGW_NOTIFICATION_OUTCOMES];

typedef _Atomic int64_t cgw_counter;

static inline void cgw_count(cgw_counter *counter, int64_t change)
{
    atomic_fetch_add_explicit(counter, change, memory_order_relaxed);
}

/* Cheaper, for a counter that only this thread writes. */
static inline void cgw_count_own(cgw_counter *counter, int64_t change)
{
    int64_t value = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, value + change, memory_order_relaxed);
}

/* Times are since 1970, and 0 for what has not happened. */
typedef struct {
    cgw_error last;
    int64_t last_ms;
    struct {
        cgw_error cause;
        int64_t began_ms, ended_ms;
    } outage; /* the present one, or the last */
} cgw_faults;

/* The state of a route, a broker or the configuration's file, and what has gone wrong with it. */
typedef struct {
    atomic_bool up;
    cgw_faults faults; /* through the functions below only */
} cgw_health;

void cgw_health_note(cgw_health *health, const char *error);
/* An outage begins, with the last error as its cause, unless one is under way. */
void cgw_health_set_down(cgw_health *health);
void cgw_health_set_up(cgw_health *health);
cgw_faults cgw_health_faults(const cgw_health *health);

static inline bool cgw_faults_go_on(const cgw_faults *faults)
{
    return faults->outage.began_ms && !faults->outage.ended_ms;
}

enum { CGW_WORKERS_MAX = 62 };

typedef struct {
    cgw_health health;
    cgw_counter received;   /* from the broker */
    cgw_counter deliveries; /* queued for a session */
    cgw_counter publishes;  /* that succeeded */
    cgw_counter publish_failures;
    cgw_counter dropped[CGW_DROP_COUNT];
    cgw_counter lost[CGW_LOSS_COUNT];
    cgw_counter web_feeds[CGW_WEB_FEED_STATES], notifications[CGW_NOTIFICATION_OUTCOMES];
    /* Handed to a connection. It is counted at each delivery, so each worker has a cache line of its own. */
    struct {
        char gap[64 - sizeof(cgw_counter)];
        cgw_counter count;
    } sent[CGW_WORKERS_MAX];
} cgw_route_stats;

static inline void cgw_count_sent(cgw_route_stats *stats, unsigned worker)
{
    cgw_count_own(&stats->sent[worker].count, 1);
}

int64_t cgw_stats_sent(const cgw_route_stats *stats);

typedef struct {
    cgw_health health;
    cgw_counter links;
    cgw_counter connects; /* that succeeded */
    int64_t seen_ms;      /* monotonic; the router's own, for `unready_after` */
} cgw_broker_stats;

/* Made on first use and kept for the life of the process, so counts outlive a reload. Keep the result. */
cgw_route_stats *cgw_stats_route(const char *channel_template);
cgw_broker_stats *cgw_stats_broker(const char *name);

/* Upper bounds of the histogram of time from receipt to hand-over to a connection. One more bucket
 * holds the rest. Buckets are not cumulative. */
enum { CGW_LATENCY_BOUNDS = 12 };
extern const int64_t cgw_latency_bounds_us[CGW_LATENCY_BOUNDS];

/* One worker writes each of these. It holds nothing but counters, which cgw_stats_add_workers sums. */
typedef struct {
    _Alignas(64) cgw_counter sessions[CGW_TRANSPORT_COUNT];
    cgw_counter ended[CGW_END_COUNT];
    cgw_counter connections;
    cgw_counter uses_io_uring; /* 1 or 0 */
    cgw_counter tls_handshakes, tls_resumptions;
    cgw_counter sessions_begun;
    cgw_counter rate_limited;  /* requests refused with 429 */
    cgw_counter denied;        /* requests refused with 401 or 403 */
    cgw_counter wrong_gateway; /* requests with a clientId that another gateway process gave out */
    cgw_counter wrong_worker;  /* requests passed on to their session's worker */
    cgw_counter latency[CGW_LATENCY_BOUNDS + 1];
    cgw_counter latency_sum_us;
} cgw_worker_stats;

typedef struct {
    atomic_bool attached; /* a standing link has attached, or there is none; never cleared */
    atomic_bool draining;
    atomic_bool warming;        /* it waits for its peers' histories and revocations */
    atomic_bool without_broker; /* for longer than that broker's `unready_after` */
    cgw_counter cluster_peers, cluster_sent, cluster_received, cluster_fills, cluster_fill_failures;
    cgw_counter queued_bytes; /* what limits.total_queued bounds */
    cgw_counter reloads, reload_failures;
    cgw_health reloading; /* has an outage from a refused reload to the next that is applied */
    cgw_counter revocations, revocations_unstored, revocations_refused;
    cgw_counter events_sent, events_dropped, events_waiting_bytes;
    cgw_counter websub_subscriptions, websub_failing, websub_failures, websub_unstored;
    cgw_worker_stats workers[CGW_WORKERS_MAX];
} cgw_gateway_stats;

extern cgw_gateway_stats cgw_stats;

/* Adds every worker's counters to `sum`, which starts zeroed. */
void cgw_stats_add_workers(cgw_worker_stats *sum);
