#include "admin/status.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/stats.h"
#include "base/turn.h"

const char *cgw_admin_unready(void)
{
    CGW_AUTO_BUF(stuck);
    if (cgw_turn_describe_stuck(cgw_clock_ms(), &stuck))
        return "stuck";
    if (cgw_stats.draining)
        return "draining";
    if (cgw_stats.without_broker)
        return "without broker";
    return cgw_stats.attached && !cgw_stats.warming ? NULL : "starting";
}

bool cgw_admin_route_is_up(const cgw_route *route)
{
    return !route->broker || cgw_stats_route(route->channel)->health.up;
}

/* A broker's error may hold any bytes, and json_string refuses bad UTF-8. */
static json_t *string_of_bytes(const char *bytes)
{
    CGW_AUTO_BUF(quoted);
    cgw_json_quote(&quoted, cgw_text_of(bytes));
    return json_loadb(quoted.at, quoted.len, JSON_DECODE_ANY, NULL);
}

/* An object of the counts that are not zero. */
static json_t *describe_counts(const char *const *labels, const cgw_counter *counts, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        if (counts[i])
            json_object_set_new(object, labels[i], json_integer(counts[i]));
    return object;
}

static json_t *describe_outage(const cgw_faults *faults)
{
    if (!faults->outage.began_ms)
        return json_null();
    return json_pack("{so sI so}", "cause", string_of_bytes(faults->outage.cause.text), "began_ms",
                     (json_int_t)faults->outage.began_ms, "ended_ms",
                     faults->outage.ended_ms ? json_integer(faults->outage.ended_ms) : json_null());
}

/* Adds the members that brokers and routes share to `object`, and returns it. */
static json_t *with_health(json_t *object, bool up, cgw_faults faults)
{
    json_object_set_new(object, "up", json_boolean(up));
    json_object_set_new(object, "error", faults.last_ms ? string_of_bytes(faults.last.text) : json_null());
    json_object_set_new(object, "error_ms", json_integer(faults.last_ms));
    json_object_set_new(object, "outage", describe_outage(&faults));
    return object;
}

/* A route that has no link just then never hears why its broker is away, but is down all the same. */
static cgw_faults faults_of_route(const cgw_route *route)
{
    cgw_faults own = cgw_health_faults(&cgw_stats_route(route->channel)->health);
    if (!route->broker)
        return own;
    cgw_faults brokers = cgw_health_faults(&cgw_stats_broker(route->broker->name)->health);
    if (!cgw_faults_go_on(&own) && brokers.outage.began_ms > own.outage.ended_ms)
        own.outage = brokers.outage;
    if (brokers.last_ms > own.last_ms) {
        own.last = brokers.last;
        own.last_ms = brokers.last_ms;
    }
    return own;
}

static json_t *describe_refused_reload(void)
{
    cgw_faults faults = cgw_health_faults(&cgw_stats.reloading);
    if (!cgw_faults_go_on(&faults))
        return json_null();
    return json_pack("{so sI}", "error", string_of_bytes(faults.last.text), "error_ms",
                     (json_int_t)faults.last_ms);
}

static json_t *describe_broker(const cgw_broker *broker)
{
    const cgw_broker_stats *stats = cgw_stats_broker(broker->name);
    json_t *urls = json_array();
    for (const cgw_broker_url *url = broker->urls; url < broker->urls + broker->url_count; url++) {
        CGW_AUTO_FREE char *text = cgw_endpoint_url(url->tls ? "amqps" : "amqp", url->endpoint, "");
        json_array_append_new(urls, json_string(text));
    }
    json_t *object = json_pack("{ss so sI sI}", "name", broker->name, "urls", urls, "links",
                               (json_int_t)stats->links, "connects", (json_int_t)stats->connects);
    return with_health(object, stats->health.up, cgw_health_faults(&stats->health));
}

/* clang-format off */

static json_t *describe_route(const cgw_route *route)
{
    static const char *const kinds[] = {
        [CGW_ROUTE_LOCAL] = "local", [CGW_ROUTE_TOPIC] = "topic", [CGW_ROUTE_QUEUE] = "queue"};
    const cgw_route_stats *stats = cgw_stats_route(route->channel);
    json_t *object = json_pack("{ss ss ss? ss? sI sI sI sI sI so so}",
        "channel", route->channel,
        "kind", kinds[route->kind],
        "address", route->address,
        "broker", route->broker ? route->broker->name : NULL,
        "received", (json_int_t)stats->received,
        "deliveries", (json_int_t)stats->deliveries,
        "sent", (json_int_t)cgw_stats_sent(stats),
        "publishes", (json_int_t)stats->publishes,
        "publish_failures", (json_int_t)stats->publish_failures,
        "dropped", describe_counts(cgw_drop_labels, stats->dropped, CGW_DROP_COUNT),
        "lost", describe_counts(cgw_loss_labels, stats->lost, CGW_LOSS_COUNT));
    return with_health(object, cgw_admin_route_is_up(route), faults_of_route(route));
}

json_t *cgw_admin_status(const cgw_config *config, cgw_usage usage)
{
    cgw_worker_stats sum = {0};
    cgw_stats_add_workers(&sum);
    const char *unready = cgw_admin_unready();
    json_t *bounds = json_array(), *counts = json_array(), *brokers = json_array(), *routes = json_array();
    for (size_t i = 0; i < CGW_LATENCY_BOUNDS; i++)
        json_array_append_new(bounds, json_integer(cgw_latency_bounds_us[i]));
    for (size_t i = 0; i < CGW_COUNT(sum.latency); i++)
        json_array_append_new(counts, json_integer(sum.latency[i]));
    for (size_t i = 0; i < config->broker_count; i++)
        json_array_append_new(brokers, describe_broker(&config->brokers[i]));
    for (size_t i = 0; i < config->route_count; i++)
        json_array_append_new(routes, describe_route(&config->routes[i]));

#define AS_FORMAT(id, label, help) "ss"
#define AS_MEMBER(id, label, help) , label, help
    return json_pack("{ss ss? ss sI sI sI sI sI sI sI so so sI so so so so so sI so so}",
        "version", COMETGW_VERSION,
        "instance", config->instance,
        "state", unready ? unready : "ready",
        "now_ms", (json_int_t)cgw_clock_wall_ms(),
        "started_ms", (json_int_t)usage.started_ms,
        "workers", (json_int_t)config->workers,
        "cpu_us", (json_int_t)usage.cpu_us,
        "resident_bytes", (json_int_t)usage.resident_bytes,
        "queued_bytes", (json_int_t)cgw_stats.queued_bytes,
        "reload_failures", (json_int_t)cgw_stats.reload_failures,
        "refused_reload", describe_refused_reload(),
        "sessions", describe_counts(cgw_transport_labels, sum.sessions, CGW_TRANSPORT_COUNT),
        "wrong_gateway", (json_int_t)sum.wrong_gateway,
        "latency_bounds_us", bounds,
        "latency_counts", counts,
        "drop_reasons", json_pack("{" CGW_DROP_REASONS(AS_FORMAT) "}" CGW_DROP_REASONS(AS_MEMBER)),
        "loss_reasons", json_pack("{" CGW_LOSS_REASONS(AS_FORMAT) "}" CGW_LOSS_REASONS(AS_MEMBER)),
        "end_reasons", json_pack("{" CGW_END_REASONS(AS_FORMAT) "}" CGW_END_REASONS(AS_MEMBER)),
        "feeds", (json_int_t)config->websub.feeds.count,
        "brokers", brokers,
        "routes", routes);
}

/* clang-format on */
