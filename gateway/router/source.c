#include "router/source.h"

#include "base/hash.h"

bool cgw_router_is_congested(const cgw_router *router)
{
    for (unsigned worker = 0; worker < router->post->worker_count; worker++)
        if (!cgw_post_has_room(router->post, worker))
            return true;
    return false;
}

cgw_refusal cgw_refusal_of_fault(const cgw_fault *fault)
{
    if (fault->refusal == 403)
        return (cgw_refusal){403, "The broker does not allow it"};
    if (fault->refusal == 404)
        return (cgw_refusal){404, "The broker has no such destination"};
    return fault->lasting ? (cgw_refusal){503, "The broker cannot serve this route"} : (cgw_refusal){0};
}

/* A denial is known by its cure, as the broker's own words may name a new temporary queue each time. */
static uint64_t hash_fault(const cgw_fault *fault)
{
    const char *cure = fault->refusal == 403 ? strrchr(fault->text, ';') : NULL;
    return cgw_hash(cgw_text_of(cure ? cure : fault->text));
}

void cgw_lane_fault(cgw_lane *lane, const cgw_fault *fault)
{
    cgw_health_note(&lane->stats->health, fault->text);
    uint64_t hash = hash_fault(fault);
    if (fault->of_broker || hash == lane->last_fault)
        return;
    lane->last_fault = hash;
    cgw_log(CGW_LOG_ERROR, "route %s: %s", lane->route->channel, fault->text);
}

/* A route with links on demand counts as down only when it has some and all of them fail. */
void cgw_lane_update_health(cgw_lane *lane)
{
    bool needs_tap = lane->standing || lane->replies || lane->taps_failing > 0;
    atomic_store(&lane->stats->health.up, lane->usable && (!needs_tap || lane->taps_up > 0));
}

void cgw_tap_init(cgw_tap *tap, const cgw_tap_kind *kind, cgw_lane *lane)
{
    tap->consumer.calls = &kind->consumer;
    tap->kind = kind;
    tap->lane = lane;
    cgw_list_init(&tap->feeders);
}

void cgw_tap_open_inlet(cgw_tap *tap, const cgw_terminus *terminus)
{
    cgw_wire *wire = tap->lane->router->wire;
    tap->inlet = wire->open(wire, tap->lane->route->broker->id, terminus, &tap->consumer);
}

static void set_state(cgw_tap *tap, unsigned state)
{
    cgw_lane *lane = tap->lane;
    lane->taps_up -= tap->state == CGW_TAP_UP;
    lane->taps_failing -= tap->state == CGW_TAP_FAILING;
    tap->state = state;
    lane->taps_up += tap->state == CGW_TAP_UP;
    lane->taps_failing += tap->state == CGW_TAP_FAILING;
    cgw_lane_update_health(lane);
}

static void tell_feeders(cgw_tap *tap, cgw_feed_state state, bool gap)
{
    CGW_LIST_EACH (link, &tap->feeders)
        cgw_feeder_tell(CGW_OWNER(link, cgw_feeder, in_tap), state, gap);
}

void cgw_tap_set_up(cgw_tap *tap, bool gap)
{
    if (tap->state == CGW_TAP_UP) {
        if (gap)
            tell_feeders(tap, CGW_FEED_GAP, false);
        return;
    }
    cgw_lane *lane = tap->lane;
    if (tap->state == CGW_TAP_FAILING && lane->taps_failing == 1 && lane->last_fault) {
        cgw_log(CGW_LOG_INFO, "route %s is up", lane->route->channel);
        lane->last_fault = 0;
    }
    tap->refusal = (cgw_refusal){0};
    set_state(tap, CGW_TAP_UP);
    tell_feeders(tap, CGW_FEED_UP, gap);
}

void cgw_tap_set_down(cgw_tap *tap, const cgw_fault *fault)
{
    cgw_refusal refusal = cgw_refusal_of_fault(fault);
    bool news = tap->state == CGW_TAP_UP || tap->refusal.code != refusal.code;
    tap->refusal = refusal;
    if (fault->of_alarm) /* a gateway that is not ready gets no clients to drain the queues */
        atomic_store(&cgw_stats.attached, true);
    cgw_lane_fault(tap->lane, fault);
    set_state(tap, CGW_TAP_FAILING);
    if (news)
        tell_feeders(tap, CGW_FEED_DOWN, false);
}

void cgw_tap_tell_gap(cgw_tap *tap)
{
    cgw_log(CGW_LOG_WARN,
            "route %s: the broker was a whole window of credit ahead, and may have discarded messages; "
            "subscribers are told of a gap. A route with \"persistence: durable\" loses none",
            tap->lane->route->channel);
    if (tap->state == CGW_TAP_UP)
        tell_feeders(tap, CGW_FEED_GAP, false);
}

void cgw_tap_settle(cgw_tap *tap, cgw_receipt *receipt, cgw_settlement how)
{
    if (receipt)
        tap->lane->router->wire->settle(tap->inlet, receipt, how);
}

void cgw_tap_nudge(cgw_tap *tap)
{
    if (tap->inlet)
        tap->lane->router->wire->nudge(tap->inlet);
}

static void free_feeder(cgw_feeder *feeder)
{
    cgw_map_remove(&feeder->tap->lane->router->feeders, CGW_KEY(feeder->key));
    cgw_list_remove(&feeder->in_tap);
    free(feeder->channel);
    free(feeder);
}

void cgw_tap_close(cgw_tap *tap)
{
    if (!tap)
        return;
    cgw_router *router = tap->lane->router;
    if (tap->kind->closing)
        tap->kind->closing(tap);
    CGW_LIST_EACH (link, &tap->feeders) {
        cgw_feeder *feeder = CGW_OWNER(link, cgw_feeder, in_tap);
        cgw_feeder_refuse(router, feeder->key, (cgw_refusal){503, "The route has changed"});
        free_feeder(feeder);
    }
    if (tap->inlet)
        router->wire->close(tap->inlet);
    set_state(tap, CGW_TAP_STARTING);
    cgw_buf_free(&tap->key);
    free(tap);
}

void cgw_tap_add_feeder(cgw_tap *tap, cgw_letter *want)
{
    cgw_feeder *feeder = cgw_alloc(tap->kind->feeder_size);
    *feeder = (cgw_feeder){.key = {want->id, want->worker}, .tap = tap, .channel = want->want.channel};
    want->want.channel = NULL;
    cgw_list_append(&tap->feeders, &feeder->in_tap);
    cgw_map_put(&tap->lane->router->feeders, CGW_KEY(feeder->key), feeder);
    cgw_feeder_tell(feeder, tap->state == CGW_TAP_UP ? CGW_FEED_UP : CGW_FEED_DOWN, false);
    if (tap->kind->joined)
        tap->kind->joined(feeder);
}

void cgw_tap_remove_feeder(cgw_feeder *feeder, uint64_t sent_through)
{
    cgw_tap *tap = feeder->tap;
    if (tap->kind->leaving)
        tap->kind->leaving(feeder, sent_through);
    free_feeder(feeder);
    cgw_tap_close_if_unused(tap);
}

void cgw_tap_close_if_unused(cgw_tap *tap)
{
    if (tap != tap->lane->standing && cgw_list_is_empty(&tap->feeders) &&
        !(tap->kind->lingers && tap->kind->lingers(tap))) {
        cgw_map_remove(&tap->lane->on_demand, cgw_buf_text(&tap->key));
        cgw_tap_close(tap);
    }
}

void cgw_feeder_tell(cgw_feeder *feeder, cgw_feed_state state, bool gap)
{
    cgw_tap *tap = feeder->tap;
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_FEED, feeder->key.id);
    letter->feed.state = state;
    if (state == CGW_FEED_DOWN) {
        letter->feed.refusal = tap->refusal;
    } else {
        letter->feed.gap = state == CGW_FEED_UP && feeder->was_up && (gap || feeder->skipped);
        if (tap->kind->position)
            letter->feed.position = tap->kind->position(tap);
        feeder->was_up = true;
        feeder->skipped = false;
    }
    cgw_mailbox_post(tap->lane->router->post->workers[feeder->key.worker], letter);
}

void cgw_feeder_refuse(cgw_router *router, cgw_feeder_key key, cgw_refusal refusal)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_FEED, key.id);
    letter->feed.state = CGW_FEED_REFUSED;
    letter->feed.refusal = refusal;
    cgw_mailbox_post(router->post->workers[key.worker], letter);
}

bool cgw_feeder_catch_up(cgw_feeder *feeder)
{
    if (!cgw_post_has_room(feeder->tap->lane->router->post, (unsigned)feeder->key.worker))
        return false;
    if (feeder->skipped && feeder->tap->state == CGW_TAP_UP)
        cgw_feeder_tell(feeder, CGW_FEED_GAP, false);
    return true;
}

bool cgw_feeder_offer(cgw_feeder *feeder, cgw_message *message)
{
    cgw_lane *lane = feeder->tap->lane;
    if (!cgw_feeder_catch_up(feeder)) {
        feeder->skipped = true;
        cgw_count(&lane->stats->dropped[CGW_DROP_WORKER_FULL], 1);
        return false;
    }
    cgw_post_deliver(lane->router->post, (unsigned)feeder->key.worker, feeder->key.id, message, 0);
    return true;
}
