#include "router/router.h"

#include "router/history_source.h"
#include "router/inbound.h"
#include "router/publisher.h"
#include "router/queue_source.h"
#include "router/terminus.h"
#include "router/topic_source.h"

static cgw_lane *find_lane(cgw_router *router, uint64_t id)
{
    return cgw_map_get(&router->lanes, CGW_KEY(id));
}

static void source_of(const cgw_lane *lane, cgw_source *out)
{
    cgw_source_of_route(lane->route, cgw_source_instance(lane->router->config, lane->router->store), out);
}

/* A route with links on demand is judged before anyone subscribes, so that the log tells the operator. */
static void assess(cgw_lane *lane)
{
    const cgw_route *route = lane->route;
    const cgw_dialect *dialect = NULL;
    if (route->broker)
        dialect = lane->router->wire->dialect(lane->router->wire, route->broker->id);
    const char *objection = NULL;
    if (dialect && route->on_demand)
        objection =
            cgw_dialect_objection(dialect, &(cgw_terminus){CGW_TERMINUS_QUEUE, .selector = route->selector});
    if (objection)
        cgw_lane_fault(lane, &(cgw_fault){.text = objection, .lasting = true});
    lane->usable = !route->broker || (dialect && !objection);
    cgw_lane_update_health(lane);
}

static bool needs_standing_tap(const cgw_route *route)
{
    return route->standing || (route->has_history && !route->broker);
}

static cgw_tap *open_standing_tap(cgw_lane *lane)
{
    if (lane->route->has_history)
        return cgw_journal_open(lane);
    cgw_source source;
    source_of(lane, &source);
    return cgw_topic_open(lane, &source.terminus);
}

/* Brings a new or surviving lane in line with its route. */
static void fit(cgw_lane *lane)
{
    const cgw_route *route = lane->route;
    if (!lane->standing && needs_standing_tap(route))
        lane->standing = open_standing_tap(lane);
    else if (lane->standing && route->has_history)
        cgw_journal_reconfigure(lane->standing);
    if (route->reply.enabled && !lane->replies)
        lane->replies = cgw_replies_open(lane);
    if (route->kind == CGW_ROUTE_QUEUE)
        CGW_MAP_EACH (cgw_tap, tap, &lane->on_demand)
            cgw_queue_reconfigure(tap);
    assess(lane);
}

static cgw_lane *new_lane(cgw_router *router, const cgw_route *route)
{
    cgw_lane *lane = CGW_NEW(cgw_lane);
    *lane = (cgw_lane){.router = router, .id = route->id, .stats = cgw_stats_route(route->channel)};
    cgw_list_init(&lane->publishes);
    /* Only a durable subscription keeps what passes while a route that was durable is not. */
    if (router->store && route->persistence != CGW_PERSIST_DURABLE && (!route->broker || route->source_queue))
        cgw_store_mark_gap(router->store, route->channel);
    return lane;
}

static void close_lane(cgw_lane *lane)
{
    lane->usable = false;
    cgw_lane_update_health(lane);
    cgw_courier_abandon(lane);
    cgw_tap_close(lane->standing);
    cgw_tap_close(lane->replies);
    CGW_MAP_EACH (cgw_tap, tap, &lane->on_demand)
        cgw_tap_close(tap);
    cgw_map_free(&lane->on_demand);
    free(lane);
}

static void close_lanes(cgw_router *router)
{
    cgw_map lanes = router->lanes;
    router->lanes = (cgw_map){0};
    CGW_MAP_EACH (cgw_lane, lane, &lanes)
        close_lane(lane);
    cgw_map_free(&lanes);
}

/* Lanes that go are closed before any opens, as a successor may want the same history and subscription. */
void cgw_router_configure(cgw_router *router, cgw_config *config)
{
    cgw_map lanes = {0};
    for (size_t i = 0; i < config->route_count; i++) {
        const cgw_route *route = &config->routes[i];
        cgw_lane *lane = cgw_map_remove(&router->lanes, CGW_KEY(route->id));
        if (!lane)
            lane = new_lane(router, route);
        lane->route = route;
        cgw_map_put(&lanes, CGW_KEY(lane->id), lane);
    }
    close_lanes(router);
    router->lanes = lanes;
    cgw_config_hold(config);
    cgw_config_release(router->config);
    router->config = config;

    bool any_standing = false;
    for (size_t i = 0; i < config->route_count; i++) {
        fit(find_lane(router, config->routes[i].id));
        any_standing = any_standing || config->routes[i].standing;
    }
    if (!any_standing)
        atomic_store(&cgw_stats.attached, true);
}

void cgw_router_broker_changed(cgw_router *router, uint64_t broker)
{
    CGW_MAP_EACH (cgw_lane, lane, &router->lanes)
        if (lane->route->broker && lane->route->broker->id == broker)
            assess(lane);
}

/* NULL at `max_links`. */
static cgw_tap *tap_on_demand(cgw_lane *lane, const char *address, const char *selector)
{
    const cgw_route *route = lane->route;
    cgw_buf key = {0};
    cgw_buf_printf(&key, "%s\n%s", address, selector ? selector : "");
    cgw_tap *tap = cgw_map_get(&lane->on_demand, cgw_buf_text(&key));
    if (tap || (route->max_links && lane->on_demand.count >= route->max_links)) {
        cgw_buf_free(&key);
        return tap;
    }
    bool queue = route->kind == CGW_ROUTE_QUEUE;
    cgw_terminus terminus = {.kind = queue ? CGW_TERMINUS_QUEUE : CGW_TERMINUS_TOPIC,
                             .address = address,
                             .selector = selector && *selector ? selector : NULL,
                             .exchange = route->exchange};
    tap = queue ? cgw_queue_open(lane, &terminus) : cgw_topic_open(lane, &terminus);
    tap->key = key;
    cgw_map_put(&lane->on_demand, cgw_buf_text(&tap->key), tap);
    return tap;
}

static void want(cgw_router *router, cgw_letter *letter)
{
    cgw_feeder_key key = {letter->id, letter->worker};
    cgw_lane *lane = find_lane(router, letter->want.route);
    if (!lane || (letter->want.address ? !lane->route->on_demand : !lane->standing)) {
        cgw_feeder_refuse(router, key, (cgw_refusal){503, "The route has changed"});
        return;
    }
    cgw_tap *tap = lane->standing;
    if (letter->want.address)
        tap = tap_on_demand(lane, letter->want.address, letter->want.selector);
    if (tap) {
        cgw_tap_add_feeder(tap, letter);
        return;
    }
    cgw_log(CGW_LOG_WARN,
            "route %s: refused a subscription, as all %lld links are in use; raise \"max_links\"",
            lane->route->channel, (long long)lane->route->max_links);
    cgw_feeder_refuse(router, key, (cgw_refusal){429, "The route has too many links"});
}

static void read_for_feeder(cgw_router *router, const cgw_letter *letter)
{
    cgw_feeder_key key = {letter->id, letter->worker};
    cgw_feeder *feeder = cgw_map_get(&router->feeders, CGW_KEY(key));
    cgw_feeder *taker = feeder && feeder->tap->lane->route->kind == CGW_ROUTE_QUEUE ? feeder : NULL;
    if (letter->kind == CGW_LETTER_SETTLE)
        cgw_queue_settle(router, taker, letter);
    else if (letter->kind == CGW_LETTER_PAUSE && taker)
        cgw_queue_pause(taker, letter->paused);
    else if (letter->kind == CGW_LETTER_UNWANT && feeder)
        cgw_tap_remove_feeder(feeder, letter->sent_through);
}

static cgw_tap *find_journal(cgw_router *router, uint64_t route)
{
    cgw_lane *lane = find_lane(router, route);
    return lane && lane->route->has_history ? lane->standing : NULL;
}

static void read_history(cgw_router *router, cgw_letter *letter)
{
    cgw_tap *journal = find_journal(router, letter->read.route);
    if (journal) {
        cgw_journal_read(journal, letter);
        return;
    }
    cgw_letter *empty = cgw_letter_new(CGW_LETTER_PAGE, letter->id);
    empty->page.after = empty->page.through = letter->read.upto;
    cgw_mailbox_post(router->post->workers[letter->worker], empty);
    cgw_letter_free(letter);
}

static void stored(cgw_router *router, const cgw_letter *letter)
{
    cgw_tap *journal = find_journal(router, letter->id);
    if (journal)
        cgw_journal_stored(journal, letter);
}

void cgw_router_read(cgw_router *router, cgw_letter *letter)
{
    switch (letter->kind) {
    case CGW_LETTER_PUBLISH:
        cgw_courier_take(router->courier, find_lane(router, letter->publish.route), letter);
        return;
    case CGW_LETTER_READ:
        read_history(router, letter);
        return;
    case CGW_LETTER_WANT:
        want(router, letter);
        break;
    case CGW_LETTER_UNWANT:
    case CGW_LETTER_PAUSE:
    case CGW_LETTER_SETTLE:
        read_for_feeder(router, letter);
        break;
    case CGW_LETTER_STORED:
        stored(router, letter);
        break;
    default:
        break;
    }
    cgw_letter_free(letter);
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

cgw_router *cgw_router_new(cgw_post *post, cgw_store *store, cgw_wire *wire, cgw_moment now)
{
    cgw_router *router = CGW_NEW(cgw_router);
    *router =
        (cgw_router){.post = post, .store = store, .wire = wire, .now = now, .intake = cgw_intake_new()};
    router->courier = cgw_courier_new(router);
    cgw_attempts_init(&router->attempts);
    return router;
}

void cgw_router_free(cgw_router *router)
{
    close_lanes(router);
    cgw_courier_free(router->courier);
    cgw_intake_free(router->intake);
    cgw_attempts_free(&router->attempts);
    cgw_map_free(&router->feeders);
    cgw_timers_free(&router->timers);
    cgw_config_release(router->config);
    free(router);
}
