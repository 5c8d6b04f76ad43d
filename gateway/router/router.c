#include "router/router.h"

#include "history/replay.h"
#include "router/history_source.h"
#include "router/inbound.h"
#include "router/naming.h"
#include "router/own_topic.h"
#include "router/publisher.h"
#include "router/queue_source.h"
#include "router/terminus.h"
#include "router/topic_source.h"

static cgw_route_state *find_route(cgw_router *router, uint64_t id)
{
    return cgw_map_get(&router->routes, CGW_KEY(id));
}

/* A route with links on demand is judged before anyone subscribes, so that the log tells the operator. */
static void check_usable(cgw_route_state *state)
{
    const cgw_route *route = state->route;
    const cgw_dialect *dialect = NULL;
    if (route->broker)
        dialect = state->router->driver->dialect(state->router->driver, route->broker->id);
    const char *unsupported = NULL;
    if (dialect && route->on_demand)
        unsupported = cgw_dialect_why_unsupported(
            dialect, &(cgw_terminus){CGW_TERMINUS_QUEUE, .selector = route->selector});
    if (unsupported)
        cgw_route_state_fault(state, &(cgw_fault){.text = unsupported, .lasting = true});
    state->usable = !route->broker || (dialect && !unsupported);
    cgw_route_state_update_health(state);
}

static cgw_source *open_standing_source(cgw_route_state *state)
{
    if (state->route->has_history)
        return cgw_history_source_open(state, state->router->turns);
    cgw_route_terminus from;
    cgw_route_terminus_of(state->route, cgw_instance_name(state->router->config, state->router->store),
                          &from);
    return cgw_topic_source_open(state, &from.terminus);
}

/* Brings a new or surviving route in line with its configuration. */
static void apply_config(cgw_route_state *state)
{
    const cgw_route *route = state->route;
    if (!state->standing && (route->standing || (route->has_history && !route->broker)))
        state->standing = open_standing_source(state);
    else if (state->standing && route->has_history)
        cgw_history_source_reconfigure(state->standing);
    if (route->reply.enabled && !state->replies)
        state->replies = cgw_replies_open(state);
    if (route->kind == CGW_ROUTE_QUEUE)
        CGW_MAP_EACH (cgw_source, source, &state->on_demand)
            cgw_queue_source_reconfigure(source);
    check_usable(state);
}

static void add_route(cgw_router *router, const cgw_route *route)
{
    cgw_route_state *state = CGW_NEW(cgw_route_state);
    *state = (cgw_route_state){
        .router = router, .id = route->id, .route = route, .stats = cgw_stats_route(route->channel)};
    cgw_list_init(&state->publishes);
    /* Only a durable subscription keeps what passes while a route that was durable is not. */
    if (router->store && route->persistence != CGW_PERSIST_DURABLE && (!route->broker || route->source_queue))
        cgw_store_mark_gap(router->store, route->channel);
    cgw_map_put(&router->routes, CGW_KEY(state->id), state);
}

static void close_route(cgw_route_state *state)
{
    state->usable = false;
    cgw_route_state_update_health(state);
    cgw_publisher_abandon(state);
    cgw_source_close(state->standing);
    cgw_source_close(state->replies);
    CGW_MAP_EACH (cgw_source, source, &state->on_demand)
        cgw_source_close(source);
    cgw_map_free(&state->on_demand);
    free(state);
}

static void close_routes(cgw_router *router)
{
    cgw_map routes = router->routes;
    router->routes = (cgw_map){0};
    CGW_MAP_EACH (cgw_route_state, state, &routes)
        close_route(state);
    cgw_map_free(&routes);
}

static void check_outages(cgw_timer *timer)
{
    enum { CHECK_MS = 100 };
    cgw_router *router = CGW_OWNER(timer, cgw_router, outage_timer);
    int64_t now_ms = cgw_router_now_ms(router);
    bool is_without = false;
    for (size_t i = 0; i < router->config->broker_count; i++) {
        const cgw_broker *broker = &router->config->brokers[i];
        int64_t *seen_ms = &cgw_stats_broker(broker->name)->seen_ms;
        if (!broker->unready_after_ms) {
            *seen_ms = 0;
            continue;
        }
        if (!*seen_ms || router->driver->dialect(router->driver, broker->id))
            *seen_ms = now_ms;
        is_without |= now_ms - *seen_ms >= broker->unready_after_ms;
        cgw_router_after(router, timer, CHECK_MS);
    }
    cgw_stats.without_broker = is_without;
}

/* Routes that go are closed before any opens, as a successor may want the same history and subscription. */
void cgw_router_configure(cgw_router *router, cgw_config *config)
{
    cgw_map routes = {0};
    for (size_t i = 0; i < config->route_count; i++) {
        const cgw_route *route = &config->routes[i];
        cgw_route_state *state = cgw_map_remove(&router->routes, CGW_KEY(route->id));
        if (state) {
            state->route = route;
            cgw_map_put(&routes, CGW_KEY(state->id), state);
        }
    }
    close_routes(router);
    router->routes = routes;
    for (size_t i = 0; i < config->route_count; i++)
        if (!find_route(router, config->routes[i].id))
            add_route(router, &config->routes[i]);
    cgw_config_ref(config);
    cgw_config_unref(router->config);
    router->config = config;
    cgw_cluster_configure(router->cluster, config);
    check_outages(&router->outage_timer);
    cgw_own_topic_configure(router->events, config->events.broker, config->events.topic);

    bool any_standing = false;
    for (size_t i = 0; i < config->route_count; i++) {
        apply_config(find_route(router, config->routes[i].id));
        any_standing = any_standing || config->routes[i].standing;
    }
    if (!any_standing)
        atomic_store(&cgw_stats.attached, true);
}

void cgw_router_broker_changed(cgw_router *router, uint64_t broker)
{
    CGW_MAP_EACH (cgw_route_state, state, &router->routes)
        if (state->route->broker && state->route->broker->id == broker)
            check_usable(state);
}

/* NULL at `max_links`. */
static cgw_source *source_on_demand(cgw_route_state *state, const char *address, const char *selector)
{
    const cgw_route *route = state->route;
    cgw_buf key = {0};
    cgw_buf_printf(&key, "%s\n%s", address, selector ? selector : "");
    cgw_source *source = cgw_map_get(&state->on_demand, cgw_buf_text(&key));
    if (source || (route->max_links && state->on_demand.count >= route->max_links)) {
        cgw_buf_free(&key);
        return source;
    }
    bool queue = route->kind == CGW_ROUTE_QUEUE;
    cgw_terminus terminus = {.kind = queue ? CGW_TERMINUS_QUEUE : CGW_TERMINUS_TOPIC,
                             .address = address,
                             .selector = selector && *selector ? selector : NULL,
                             .exchange = route->exchange};
    source = queue ? cgw_queue_source_open(state, &terminus) : cgw_topic_source_open(state, &terminus);
    source->key = key;
    cgw_map_put(&state->on_demand, cgw_buf_text(&source->key), source);
    return source;
}

static void subscribe(cgw_router *router, cgw_subscriber_key key, cgw_router_request *request)
{
    cgw_route_state *state = find_route(router, request->subscribe.route);
    if (!state || (request->subscribe.address ? !state->route->on_demand : !state->standing)) {
        cgw_subscriber_refuse(router, key, (cgw_status){503, "The route has changed"});
        return;
    }
    cgw_source *source = state->standing;
    if (request->subscribe.address)
        source = source_on_demand(state, request->subscribe.address, request->subscribe.selector);
    if (source) {
        cgw_source_add_subscriber(source, request);
        return;
    }
    cgw_log(CGW_LOG_WARN,
            "route %s: refused a subscription, as all %lld links are in use; raise \"max_links\"",
            state->route->channel, (long long)state->route->max_links);
    cgw_subscriber_refuse(router, key, (cgw_status){429, "The route has too many links"});
}

static cgw_source *find_history(cgw_router *router, uint64_t route)
{
    cgw_route_state *state = find_route(router, route);
    return state && state->route->has_history ? state->standing : NULL;
}

static const char *read_for_peer(cgw_histories *histories, const char *channel, uint64_t meaning,
                                 cgw_router_request *request, int64_t *read_ms)
{
    cgw_router *router = CGW_OWNER(histories, cgw_router, histories);
    const cgw_config *config = router->config;
    for (size_t at = 0; at < config->route_count; at++) {
        const cgw_route *route = &config->routes[at];
        if (strcmp(route->channel, channel) != 0 || !route->has_history || !route->broker)
            continue;
        if (cgw_route_meaning(config, route) != meaning)
            return "meaning";
        return cgw_history_source_export(find_history(router, route->id), request, read_ms) ? NULL
                                                                                            : "unready";
    }
    return "unready";
}

static void read_about_feed(cgw_router *router, cgw_router_request *request)
{
    cgw_subscriber_key key = {request->id, request->worker};
    cgw_subscriber *subscriber = cgw_map_get(&router->subscribers, CGW_KEY(key));
    bool of_queue = subscriber && subscriber->source->owner->route->kind == CGW_ROUTE_QUEUE;
    if (request->kind == CGW_EVENT_SUBSCRIBE)
        subscribe(router, key, request);
    else if (request->kind == CGW_EVENT_SETTLE)
        cgw_queue_source_settle(router, of_queue ? subscriber : NULL, request);
    else if (request->kind == CGW_EVENT_PAUSE && of_queue)
        cgw_queue_source_pause(subscriber, request->paused, request->terms);
    else if (request->kind == CGW_EVENT_UNSUBSCRIBE && subscriber)
        cgw_source_remove_subscriber(subscriber, request->sent_through);
    cgw_event_free(&request->head);
}

void cgw_router_read(cgw_router *router, cgw_event *event)
{
    const cgw_store_event *stored = (cgw_store_event *)event;
    cgw_router_request *request = (cgw_router_request *)event;
    cgw_source *history;
    if (cgw_cluster_read(router->cluster, event)) {
        cgw_event_free(event);
        return;
    }
    if (event->type == CGW_WAKE_EVENT) {
        cgw_own_topic_wake(router->events);
        cgw_event_free(event);
    } else if (event->type == CGW_STORE_EVENT) {
        if ((history = find_history(router, stored->route)))
            cgw_history_source_stored(history, stored);
        cgw_event_free(event);
    } else if (request->kind == CGW_EVENT_PUBLISH) {
        cgw_publisher_take(router->publisher, find_route(router, request->publish.route), request);
    } else if (request->kind != CGW_EVENT_READ && request->kind != CGW_EVENT_CANCEL_READ) {
        read_about_feed(router, request);
    } else if ((history = find_history(router, request->read.route))) {
        cgw_history_source_read(history, request);
    } else if (request->kind == CGW_EVENT_READ) {
        cgw_replay_give_up(router->ipc, request);
    } else {
        cgw_event_free(event);
    }
}

void cgw_router_advance(cgw_router *router, cgw_moment now)
{
    router->now = now;
    cgw_timers_run(&router->timers, cgw_router_now_ms(router));
}

int64_t cgw_router_deadline(const cgw_router *router)
{
    return cgw_timers_next(&router->timers);
}

bool cgw_router_flush_events(cgw_router *router)
{
    bool is_leaving = cgw_cluster_leave(router->cluster);
    return cgw_own_topic_flush(router->events) || is_leaving;
}

cgw_router *cgw_router_new(cgw_ipc *ipc, cgw_store *store, cgw_broker_driver *driver, cgw_moment now)
{
    cgw_router *router = CGW_NEW(cgw_router);
    *router = (cgw_router){
        .ipc = ipc, .store = store, .driver = driver, .now = now, .converter = cgw_converter_new()};
    router->publisher = cgw_publisher_new(router);
    router->events = cgw_own_topic_new(router, "events.topic", ipc->events_topic, &cgw_stats.events_sent,
                                       &cgw_stats.events_dropped);
    router->turns = cgw_history_turns_new(router);
    router->histories.read = read_for_peer;
    router->cluster = cgw_cluster_new(ipc, driver, &router->histories, &router->now, &router->timers);
    router->outage_timer.fire = check_outages;
    cgw_attempts_init(&router->attempts);
    return router;
}

void cgw_router_free(cgw_router *router)
{
    close_routes(router);
    cgw_cluster_free(router->cluster);
    cgw_history_turns_free(router->turns);
    cgw_own_topic_free(router->events);
    cgw_publisher_free(router->publisher);
    cgw_converter_free(router->converter);
    cgw_attempts_free(&router->attempts);
    cgw_map_free(&router->subscribers);
    cgw_timers_free(&router->timers);
    cgw_config_unref(router->config);
    free(router);
}
