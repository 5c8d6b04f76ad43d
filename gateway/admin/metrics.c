#include "admin/metrics.h"

#include <inttypes.h>

#include "admin/status.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log_writer.h"
#include "base/stats.h"
#include "base/turn.h"

/* Labels are given as name, value, name, value. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Starts a metric, and returns its name. As Prometheus has it, a counter's name ends in _total. */
static const char *declare(cgw_buf *out, const char *name, const char *help)
{
    const char *type = strcmp(strrchr(name, '_'), "_total") == 0 ? "counter" : "gauge";
    cgw_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return name;
}

static void sample(cgw_buf *out, const char *name, const char *const *labels, int64_t value)
{
    cgw_buf_puts(out, name);
    for (size_t i = 0; labels && labels[i]; i += 2) {
        cgw_buf_printf(out, "%c%s=\"", i ? ',' : '{', labels[i]);
        for (const char *byte = labels[i + 1]; *byte; byte++) {
            if (strchr("\\\"\n", *byte))
                cgw_buf_putc(out, '\\');
            cgw_buf_putc(out, (char)(*byte == '\n' ? 'n' : *byte));
        }
        cgw_buf_putc(out, '"');
    }
    cgw_buf_printf(out, "%s %" PRId64 "\n", labels ? "}" : "", value);
}

static void write_unlabelled(cgw_buf *out, const cgw_config *config, const cgw_worker_stats *sum,
                             cgw_process *process)
{
    cgw_usage usage = cgw_process_usage(process);
    cgw_faults reloading = cgw_health_faults(&cgw_stats.reloading);
    const struct {
        const char *name, *help;
        int64_t value; /* microseconds, if the name says seconds */
    } metrics[] = {
        {"cometgw_ready", "Whether /readyz answers 200.", !cgw_admin_unready()},
        {"cometgw_draining", "Whether the gateway is stopping.", cgw_stats.draining},
        {"cometgw_sessions_limit", "limits.sessions; 0 if lifted.", config->limits.sessions},
        {"cometgw_queued_bytes", "Bytes that wait in session queues, or for a client to read them.",
         cgw_stats.queued_bytes},
        {"cometgw_queued_limit_bytes", "limits.total_queued.", config->limits.total_queued},
        {"cometgw_reloads_total", "Reloads that were applied.", cgw_stats.reloads},
        {"cometgw_reload_failures_total", "Reloads that were refused.", cgw_stats.reload_failures},
        {"cometgw_reload_refused", "Whether the last reload was refused.", cgw_faults_go_on(&reloading)},
        {"cometgw_log_dropped_total", "Log lines that stderr did not take.",
         cgw_log_writer_dropped(CGW_LOG_LINES)},
        {"cometgw_audit_dropped_total", "Audit lines that stderr did not take.",
         cgw_log_writer_dropped(CGW_AUDIT_LINES)},
        {"cometgw_events_sent_total", "Events that the broker took.", cgw_stats.events_sent},
        {"cometgw_events_dropped_total", "Events that were given up.", cgw_stats.events_dropped},
        {"cometgw_events_waiting_bytes", "Events that wait for the broker.", cgw_stats.events_waiting_bytes},
        {"cometgw_cluster_peers", "Other gateways that are heard on cluster.topic.", cgw_stats.cluster_peers},
        {"cometgw_cluster_sent_total", "Messages that this gateway put on cluster.topic.",
         cgw_stats.cluster_sent},
        {"cometgw_cluster_received_total", "Messages read from cluster.topic.", cgw_stats.cluster_received},
        {"cometgw_cluster_fills_total", "Histories that were taken from a peer.", cgw_stats.cluster_fills},
        {"cometgw_cluster_fill_failures_total", "Histories that no peer could give.",
         cgw_stats.cluster_fill_failures},
        {"cometgw_revocations", "Revocations that are listed.", cgw_stats.revocations},
        {"cometgw_revocations_limit", "limits.revocations.", config->limits.revocations},
        {"cometgw_revocations_unstored", "Revocations and lifts that data_dir has not taken.",
         cgw_stats.revocations_unstored},
        {"cometgw_revocations_refused_total", "Revocations and logouts that a full list refused.",
         cgw_stats.revocations_refused},
        {"cometgw_websub_subscriptions", "The hub's subscriptions, verified or not.",
         cgw_stats.websub_subscriptions},
        {"cometgw_websub_failing", "Subscriptions whose last delivery failed.", cgw_stats.websub_failing},
        {"cometgw_websub_failures_total", "Deliveries that a callback did not take.",
         cgw_stats.websub_failures},
        {"cometgw_websub_unstored", "Changes of subscriptions that data_dir has refused.",
         cgw_stats.websub_unstored},
        {"cometgw_connections", "Open client connections.", sum->connections},
        {"cometgw_io_uring_workers", "Workers that send through io_uring.", sum->uses_io_uring},
        {"cometgw_tls_handshakes_total", "TLS handshakes that succeeded.", sum->tls_handshakes},
        {"cometgw_tls_resumptions_total", "TLS handshakes that resumed a session.", sum->tls_resumptions},
        {"cometgw_handshakes_total", "Sessions that began.", sum->sessions_begun},
        {"cometgw_wrong_gateway_total", "Requests for a session of another gateway process.",
         sum->wrong_gateway},
        {"cometgw_wrong_worker_total", "Requests passed on to their session's worker.", sum->wrong_worker},
        {"process_cpu_seconds_total", "User and system CPU time.", usage.cpu_us},
        {"process_start_time_seconds", "Start time, since 1970.", usage.started_ms * 1000},
        {"process_resident_memory_bytes", "Resident memory.", usage.resident_bytes},
        {"process_open_fds", "Open descriptors.", cgw_process_descriptors(process)},
        {"process_max_fds", "The limit on open descriptors.", usage.max_descriptors},
    };
    for (size_t i = 0; i < CGW_COUNT(metrics); i++) {
        const char *name = declare(out, metrics[i].name, metrics[i].help);
        if (strstr(name, "_seconds"))
            cgw_buf_printf(out, "%s %.6f\n", name, (double)metrics[i].value / 1e6);
        else
            sample(out, name, NULL, metrics[i].value);
    }
}

static void write_lags(cgw_buf *out)
{
    const char *name = declare(out, "cometgw_loop_lag_seconds",
                               "The most that a thread's loop was behind, in the last minute.");
    int64_t now_ms = cgw_clock_ms();
    cgw_lag lag;
    for (size_t i = 0; (lag = cgw_turn_lag(i, now_ms)).thread; i++)
        cgw_buf_printf(out, "%s{thread=\"%s\"} %.3f\n", name, lag.thread, (double)lag.longest_ms / 1000);
}

static void write_sessions(cgw_buf *out, const cgw_worker_stats *sum)
{
    const char *name = declare(out, "cometgw_sessions", "Live sessions.");
    for (size_t i = 0; i < CGW_TRANSPORT_COUNT; i++)
        sample(out, name, LABELS("transport", cgw_transport_labels[i]), sum->sessions[i]);
    name = declare(out, "cometgw_sessions_ended_total", "Sessions that ended.");
    for (size_t i = 0; i < CGW_END_COUNT; i++)
        sample(out, name, LABELS("reason", cgw_end_labels[i]), sum->ended[i]);
    name = declare(out, "cometgw_refused_total", "Requests refused by a rule or a limit.");
    sample(out, name, LABELS("reason", "denied"), sum->denied);
    sample(out, name, LABELS("reason", "rate_limited"), sum->rate_limited);
}

static void write_latency(cgw_buf *out, const cgw_worker_stats *sum)
{
    const char *name = "cometgw_delivery_latency_seconds";
    const char *help = "Time from a message's receipt to its hand-over to a connection.";
    cgw_buf_printf(out, "# HELP %s %s\n# TYPE %s histogram\n", name, help, name);
    int64_t count = 0;
    for (size_t i = 0; i < CGW_LATENCY_BOUNDS; i++) {
        count += sum->latency[i];
        cgw_buf_printf(out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                       (double)cgw_latency_bounds_us[i] / 1e6, count);
    }
    count += sum->latency[CGW_LATENCY_BOUNDS];
    cgw_buf_printf(out, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    cgw_buf_printf(out, "%s_sum %.6f\n", name, (double)sum->latency_sum_us / 1e6);
    cgw_buf_printf(out, "%s_count %" PRId64 "\n", name, count);
}

static void write_routes(cgw_buf *out, const cgw_config *config)
{
    static const struct {
        const char *name, *help;
        size_t offset;
    } counters[] = {
        {"cometgw_received_total", "Messages received from the broker.", offsetof(cgw_route_stats, received)},
        {"cometgw_deliveries_total", "Messages queued for a session.", offsetof(cgw_route_stats, deliveries)},
        {"cometgw_publishes_total", "Publishes that succeeded.", offsetof(cgw_route_stats, publishes)},
        {"cometgw_publish_failures_total", "Publishes that failed.",
         offsetof(cgw_route_stats, publish_failures)},
    };
    const cgw_route *routes = config->routes;
    const char *name = declare(out, "cometgw_route_up", "Whether the route can carry messages.");
    for (size_t i = 0; i < config->route_count; i++)
        sample(out, name, LABELS("route", routes[i].channel), cgw_admin_route_is_up(&routes[i]));
    for (size_t c = 0; c < CGW_COUNT(counters); c++) {
        name = declare(out, counters[c].name, counters[c].help);
        for (size_t i = 0; i < config->route_count; i++) {
            const void *field = (const char *)cgw_stats_route(routes[i].channel) + counters[c].offset;
            sample(out, name, LABELS("route", routes[i].channel), *(const cgw_counter *)field);
        }
    }
    name = declare(out, "cometgw_sent_total", "Messages handed to a client's connection.");
    for (size_t i = 0; i < config->route_count; i++)
        sample(out, name, LABELS("route", routes[i].channel),
               cgw_stats_sent(cgw_stats_route(routes[i].channel)));
}

static void write_reasons(cgw_buf *out, const char *name, const cgw_route *route, const char *const *reasons,
                          const cgw_counter *counts, size_t count)
{
    for (size_t why = 0; why < count; why++)
        sample(out, name, LABELS("route", route->channel, "reason", reasons[why]), counts[why]);
}

static void write_undelivered(cgw_buf *out, const cgw_config *config)
{
    const cgw_route *end = config->routes + config->route_count;
    const char *name = declare(out, "cometgw_dropped_total", "Messages that were not delivered.");
    for (const cgw_route *route = config->routes; route < end; route++)
        write_reasons(out, name, route, cgw_drop_labels, cgw_stats_route(route->channel)->dropped,
                      CGW_DROP_COUNT);
    name = declare(out, "cometgw_lost_total",
                   "Messages that were not dropped, but that no client here is known to have.");
    for (const cgw_route *route = config->routes; route < end; route++)
        write_reasons(out, name, route, cgw_loss_labels, cgw_stats_route(route->channel)->lost,
                      CGW_LOSS_COUNT);
}

/* Only the routes that have feeds get samples. */
static void write_web_feeds(cgw_buf *out, const cgw_config *config)
{
    const cgw_route *end = config->routes + config->route_count;
    const char *name = declare(out, "cometgw_feeds", "Feeds, by how their WebSub subscriptions stand.");
    for (const cgw_route *route = config->routes; route < end; route++)
        for (size_t i = 0; route->feeds.count && i < CGW_WEB_FEED_STATES; i++)
            sample(out, name, LABELS("route", route->channel, "state", cgw_web_feed_state_labels[i]),
                   cgw_stats_route(route->channel)->web_feeds[i]);
    name = declare(out, "cometgw_feed_notifications_total", "Notifications that came for a feed.");
    for (const cgw_route *route = config->routes; route < end; route++)
        for (size_t i = 0; route->feeds.count && i < CGW_NOTIFICATION_OUTCOMES; i++)
            sample(out, name, LABELS("route", route->channel, "outcome", cgw_notification_labels[i]),
                   cgw_stats_route(route->channel)->notifications[i]);
}

static void write_brokers(cgw_buf *out, const cgw_config *config)
{
    const cgw_broker *brokers = config->brokers;
    const char *name = declare(out, "cometgw_broker_up", "Whether the connection to the broker is open.");
    for (size_t i = 0; i < config->broker_count; i++)
        sample(out, name, LABELS("broker", brokers[i].name), cgw_stats_broker(brokers[i].name)->health.up);
    name = declare(out, "cometgw_broker_links", "Attached AMQP links.");
    for (size_t i = 0; i < config->broker_count; i++)
        sample(out, name, LABELS("broker", brokers[i].name), cgw_stats_broker(brokers[i].name)->links);
    name = declare(out, "cometgw_broker_connects_total", "Connections that the broker accepted.");
    for (size_t i = 0; i < config->broker_count; i++)
        sample(out, name, LABELS("broker", brokers[i].name), cgw_stats_broker(brokers[i].name)->connects);
}

void cgw_metrics_write(cgw_buf *out, const cgw_config *config, cgw_process *process)
{
    cgw_worker_stats sum = {0};
    cgw_stats_add_workers(&sum);
    write_unlabelled(out, config, &sum, process);
    write_lags(out);
    write_sessions(out, &sum);
    write_latency(out, &sum);
    write_routes(out, config);
    write_undelivered(out, config);
    write_web_feeds(out, config);
    write_brokers(out, config);
}
