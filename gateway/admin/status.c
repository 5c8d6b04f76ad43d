#include "admin/status.h"

#include <inttypes.h>

#include "admin/figures.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"

/* Starts a member, or an element if `name` is NULL. */
static void put_key(cgw_buf *out, const char *name)
{
    if (!strchr("{[", out->at[out->len - 1]))
        cgw_buf_putc(out, ',');
    if (name)
        cgw_buf_printf(out, "\"%s\":", name);
}

static void put_raw(cgw_buf *out, const char *name, const char *json)
{
    put_key(out, name);
    cgw_buf_puts(out, json);
}

static void put_number(cgw_buf *out, const char *name, int64_t value)
{
    put_key(out, name);
    cgw_buf_printf(out, "%" PRId64, value);
}

static void put_string(cgw_buf *out, const char *name, const char *value)
{
    put_key(out, name);
    if (value)
        cgw_json_quote(out, cgw_text_of(value));
    else
        cgw_buf_puts(out, "null");
}

/* An object of the counts that are not zero. */
static void put_counts(cgw_buf *out, const char *name, const char *const *labels, const cgw_counter *counts,
                       size_t count)
{
    put_raw(out, name, "{");
    for (size_t i = 0; i < count; i++)
        if (counts[i])
            put_number(out, labels[i], counts[i]);
    cgw_buf_putc(out, '}');
}

static void put_health(cgw_buf *out, bool up, const cgw_health *health)
{
    cgw_error error;
    int64_t when_ms = cgw_health_error(health, &error);
    put_raw(out, "up", up ? "true" : "false");
    put_string(out, "error", when_ms ? error.text : NULL);
    put_number(out, "error_ms", when_ms);
}

static void put_broker(cgw_buf *out, const cgw_broker *broker)
{
    const cgw_broker_stats *stats = cgw_stats_broker(broker->name);
    put_raw(out, NULL, "{");
    put_string(out, "name", broker->name);
    put_raw(out, "urls", "[");
    for (size_t i = 0; i < broker->url_count; i++) {
        const cgw_broker_url *url = &broker->urls[i];
        char *text = cgw_format(strchr(url->endpoint.host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
                                url->tls ? "amqps" : "amqp", url->endpoint.host, url->endpoint.port);
        put_string(out, NULL, text);
        free(text);
    }
    cgw_buf_putc(out, ']');
    put_health(out, stats->health.up, &stats->health);
    put_number(out, "links", stats->links);
    put_number(out, "connects", stats->connects);
    cgw_buf_putc(out, '}');
}

static void put_route(cgw_buf *out, const cgw_route *route)
{
    static const char *const kinds[] = {
        [CGW_ROUTE_LOCAL] = "local", [CGW_ROUTE_TOPIC] = "topic", [CGW_ROUTE_QUEUE] = "queue"};
    const cgw_route_stats *stats = cgw_stats_route(route->channel);
    put_raw(out, NULL, "{");
    put_string(out, "channel", route->channel);
    put_string(out, "kind", kinds[route->kind]);
    put_string(out, "address", route->address);
    put_string(out, "broker", route->broker ? route->broker->name : NULL);
    put_health(out, cgw_figures_route_is_up(route), &stats->health);
    put_number(out, "received", stats->received);
    put_number(out, "deliveries", stats->deliveries);
    put_number(out, "publishes", stats->publishes);
    put_number(out, "publish_failures", stats->publish_failures);
    put_counts(out, "dropped", cgw_drop_labels, stats->dropped, CGW_DROP_COUNT);
    cgw_buf_putc(out, '}');
}

static void put_clients(cgw_buf *out)
{
    cgw_worker_stats sum = {0};
    cgw_figures_add_workers(&sum);
    put_counts(out, "sessions", cgw_transport_labels, sum.sessions, CGW_TRANSPORT_COUNT);
    put_number(out, "wrong_gateway", sum.wrong_gateway);
    put_raw(out, "latency_bounds_us", "[");
    for (size_t i = 0; i < CGW_LATENCY_BOUNDS; i++)
        put_number(out, NULL, cgw_latency_bounds_us[i]);
    cgw_buf_putc(out, ']');
    put_raw(out, "latency_counts", "[");
    for (size_t i = 0; i <= CGW_LATENCY_BOUNDS; i++)
        put_number(out, NULL, sum.latency[i]);
    cgw_buf_putc(out, ']');
}

static void put_reasons(cgw_buf *out)
{
#define PUT_REASON(id, label, help) put_string(out, label, help);
    put_raw(out, "drop_reasons", "{");
    CGW_DROP_REASONS(PUT_REASON)
    cgw_buf_putc(out, '}');
    put_raw(out, "end_reasons", "{");
    CGW_END_REASONS(PUT_REASON)
    cgw_buf_putc(out, '}');
#undef PUT_REASON
}

void cgw_status_write(cgw_buf *out, const cgw_config *config, cgw_usage usage)
{
    const char *unready = cgw_figures_unready();
    cgw_buf_putc(out, '{');
    put_string(out, "version", COMETGW_VERSION);
    put_string(out, "instance", config->instance);
    put_string(out, "state", unready ? unready : "ready");
    put_number(out, "now_ms", cgw_clock_wall_ms());
    put_number(out, "started_ms", usage.started_ms);
    put_number(out, "workers", config->workers);
    put_number(out, "cpu_us", usage.cpu_us);
    put_number(out, "resident_bytes", usage.resident_bytes);
    put_number(out, "queued_bytes", cgw_stats.queued_bytes);
    put_number(out, "reload_failures", cgw_stats.reload_failures);
    put_clients(out);
    put_reasons(out);
    put_raw(out, "brokers", "[");
    for (size_t i = 0; i < config->broker_count; i++)
        put_broker(out, &config->brokers[i]);
    cgw_buf_putc(out, ']');
    put_raw(out, "routes", "[");
    for (size_t i = 0; i < config->route_count; i++)
        put_route(out, &config->routes[i]);
    cgw_buf_puts(out, "]}");
}
