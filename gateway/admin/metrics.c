#include "admin/metrics.h"

#include <inttypes.h>

#include "admin/status.h"
#include "base/alloc.h"
#include "base/stats.h"

/* A metric whose samples are being written. */
typedef struct {
    cgw_buf *out;
    const char *name;
} family;

/* Labels are given as name, value, name, value. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static family declare(cgw_buf *out, const char *type, const char *name, const char *help)
{
    cgw_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return (family){out, name};
}

static family counter(cgw_buf *out, const char *name, const char *help)
{
    return declare(out, "counter", name, help);
}

static family gauge(cgw_buf *out, const char *name, const char *help)
{
    return declare(out, "gauge", name, help);
}

static void put_label_value(cgw_buf *out, const char *value)
{
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            cgw_buf_putc(out, '\\');
        cgw_buf_putc(out, (char)(*value == '\n' ? 'n' : *value));
    }
}

static void sample(family metric, const char *const *labels, int64_t value)
{
    cgw_buf_puts(metric.out, metric.name);
    for (size_t i = 0; labels && labels[i]; i += 2) {
        cgw_buf_printf(metric.out, "%c%s=\"", i ? ',' : '{', labels[i]);
        put_label_value(metric.out, labels[i + 1]);
        cgw_buf_putc(metric.out, '"');
    }
    cgw_buf_printf(metric.out, "%s %" PRId64 "\n", labels ? "}" : "", value);
}

static void single(family metric, int64_t value)
{
    sample(metric, NULL, value);
}

static void seconds(family metric, int64_t us)
{
    cgw_buf_printf(metric.out, "%s %.6f\n", metric.name, (double)us / 1e6);
}

static void write_sessions(cgw_buf *out, const cgw_worker_stats *sum)
{
    family sessions = gauge(out, "cometgw_sessions", "Live sessions.");
    for (size_t i = 0; i < CGW_TRANSPORT_COUNT; i++)
        sample(sessions, LABELS("transport", cgw_transport_labels[i]), sum->sessions[i]);
    family ended = counter(out, "cometgw_sessions_ended_total", "Sessions that ended.");
    for (size_t i = 0; i < CGW_END_COUNT; i++)
        sample(ended, LABELS("reason", cgw_end_labels[i]), sum->ended[i]);
    family refused = counter(out, "cometgw_refused_total", "Requests refused by a rule or a limit.");
    sample(refused, LABELS("reason", "denied"), sum->denied);
    sample(refused, LABELS("reason", "rate_limited"), sum->rate_limited);

    single(gauge(out, "cometgw_connections", "Open client connections."), sum->connections);
    single(counter(out, "cometgw_handshakes_total", "Sessions that began."), sum->sessions_begun);
    single(counter(out, "cometgw_wrong_gateway_total", "Requests for a session of another gateway process."),
           sum->wrong_gateway);
    single(counter(out, "cometgw_wrong_worker_total", "Requests passed on to their session's worker."),
           sum->wrong_worker);
}

static void write_latency(cgw_buf *out, const cgw_worker_stats *sum)
{
    const char *name = "cometgw_delivery_latency_seconds";
    declare(out, "histogram", name, "Time from a message's receipt to its hand-over to a connection.");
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

static void write_route_counters(cgw_buf *out, const cgw_config *config)
{
    static const struct {
        size_t offset;
        const char *name, *help;
    } counters[] = {
        {offsetof(cgw_route_stats, received), "cometgw_received_total", "Messages received from the broker."},
        {offsetof(cgw_route_stats, deliveries), "cometgw_deliveries_total", "Messages queued for a session."},
        {offsetof(cgw_route_stats, publishes), "cometgw_publishes_total", "Publishes that succeeded."},
        {offsetof(cgw_route_stats, publish_failures), "cometgw_publish_failures_total",
         "Publishes that failed."},
    };
    for (size_t c = 0; c < CGW_COUNT(counters); c++) {
        family metric = counter(out, counters[c].name, counters[c].help);
        for (size_t i = 0; i < config->route_count; i++) {
            const char *route = config->routes[i].channel;
            const void *field = (const char *)cgw_stats_route(route) + counters[c].offset;
            sample(metric, LABELS("route", route), *(const cgw_counter *)field);
        }
    }
}

static void write_routes(cgw_buf *out, const cgw_config *config)
{
    family up = gauge(out, "cometgw_route_up", "Whether the route can carry messages.");
    for (size_t i = 0; i < config->route_count; i++)
        sample(up, LABELS("route", config->routes[i].channel), cgw_admin_route_is_up(&config->routes[i]));
    write_route_counters(out, config);
    family dropped = counter(out, "cometgw_dropped_total", "Messages that were not delivered.");
    for (size_t i = 0; i < config->route_count; i++) {
        const char *route = config->routes[i].channel;
        const cgw_route_stats *stats = cgw_stats_route(route);
        for (size_t why = 0; why < CGW_DROP_COUNT; why++)
            sample(dropped, LABELS("route", route, "reason", cgw_drop_labels[why]), stats->dropped[why]);
    }
}

static void write_brokers(cgw_buf *out, const cgw_config *config)
{
    const cgw_broker *brokers = config->brokers;
    family up = gauge(out, "cometgw_broker_up", "Whether the connection to the broker is open.");
    for (size_t i = 0; i < config->broker_count; i++)
        sample(up, LABELS("broker", brokers[i].name), cgw_stats_broker(brokers[i].name)->health.up);
    family links = gauge(out, "cometgw_broker_links", "Attached AMQP links.");
    for (size_t i = 0; i < config->broker_count; i++)
        sample(links, LABELS("broker", brokers[i].name), cgw_stats_broker(brokers[i].name)->links);
    family connects = counter(out, "cometgw_broker_connects_total", "Connections that the broker accepted.");
    for (size_t i = 0; i < config->broker_count; i++)
        sample(connects, LABELS("broker", brokers[i].name), cgw_stats_broker(brokers[i].name)->connects);
}

static void write_gateway(cgw_buf *out, const cgw_config *config)
{
    single(gauge(out, "cometgw_ready", "Whether /readyz answers 200."), !cgw_stats_unready());
    single(gauge(out, "cometgw_draining", "Whether the gateway is stopping."), cgw_stats.draining);
    single(gauge(out, "cometgw_sessions_limit", "limits.sessions; 0 if lifted."), config->limits.sessions);
    single(gauge(out, "cometgw_queued_bytes", "Bytes that wait in session queues."), cgw_stats.queued_bytes);
    single(gauge(out, "cometgw_queued_limit_bytes", "limits.total_queued."), config->limits.total_queued);
    single(counter(out, "cometgw_reloads_total", "Reloads that were applied."), cgw_stats.reloads);
    single(counter(out, "cometgw_reload_failures_total", "Reloads that were refused."),
           cgw_stats.reload_failures);
}

static void write_process(cgw_buf *out, cgw_process *process)
{
    cgw_usage usage = cgw_process_usage(process);
    seconds(counter(out, "process_cpu_seconds_total", "User and system CPU time."), usage.cpu_us);
    seconds(gauge(out, "process_start_time_seconds", "Start time, since 1970."), usage.started_ms * 1000);
    single(gauge(out, "process_resident_memory_bytes", "Resident memory."), usage.resident_bytes);
    single(gauge(out, "process_open_fds", "Open descriptors."), cgw_process_descriptors(process));
    single(gauge(out, "process_max_fds", "The limit on open descriptors."), usage.max_descriptors);
}

void cgw_metrics_write(cgw_buf *out, const cgw_config *config, cgw_process *process)
{
    cgw_worker_stats sum = {0};
    cgw_stats_add_workers(&sum);
    write_gateway(out, config);
    write_sessions(out, &sum);
    write_latency(out, &sum);
    write_routes(out, config);
    write_brokers(out, config);
    write_process(out, process);
}
