#include "router/source.h"

#include "base/hash.h"

bool cgw_router_is_congested(const cgw_router *router)
{
    for (unsigned worker = 0; worker < router->ipc->worker_count; worker++)
        if (!cgw_ipc_has_room(router->ipc, worker))
            return true;
    return false;
}

cgw_status cgw_status_of_fault(const cgw_fault *fault)
{
    if (fault->refusal == 403)
        return (cgw_status){403, "The broker does not allow it"};
    if (fault->refusal == 404)
        return (cgw_status){404, "The broker has no such destination"};
    return fault->lasting ? (cgw_status){503, "The broker cannot serve this route"} : (cgw_status){0};
}

/* A denial is known by its fix, as the broker's own words may name a new temporary queue each time. */
static uint64_t hash_fault(const cgw_fault *fault)
{
    const char *fix = fault->refusal == 403 ? strrchr(fault->text, ';') : NULL;
    return cgw_hash(cgw_text_of(fix ? fix : fault->text));
}

void cgw_route_state_fault(cgw_route_state *state, const cgw_fault *fault)
{
    cgw_health_note(&state->stats->health, fault->text);
    uint64_t hash = hash_fault(fault);
    if (fault->of_broker || hash == state->last_fault)
        return;
    state->last_fault = hash;
    cgw_log(CGW_LOG_ERROR, "route %s: %s", state->route->channel, fault->text);
}

/* A route with links on demand counts as down only when it has some and all of them fail. */
void cgw_route_state_update_health(cgw_route_state *state)
{
    bool needs_source = state->standing || state->replies || state->sources_failing > 0;
    atomic_store(&state->stats->health.up, state->usable && (!needs_source || state->sources_up > 0));
}

void cgw_source_init(cgw_source *source, const cgw_source_kind *kind, cgw_route_state *state)
{
    source->consumer.calls = &kind->consumer;
    source->kind = kind;
    source->owner = state;
    cgw_list_init(&source->subscribers);
}

void cgw_source_open_receiver(cgw_source *source, const cgw_terminus *terminus)
{
    cgw_broker_driver *driver = source->owner->router->driver;
    source->receiver = driver->open(driver, source->owner->route->broker->id, terminus, &source->consumer);
}

static void set_state(cgw_source *source, unsigned next)
{
    cgw_route_state *state = source->owner;
    state->sources_up -= source->state == CGW_SOURCE_UP;
    state->sources_failing -= source->state == CGW_SOURCE_FAILING;
    source->state = next;
    state->sources_up += source->state == CGW_SOURCE_UP;
    state->sources_failing += source->state == CGW_SOURCE_FAILING;
    cgw_route_state_update_health(state);
}

static void tell_subscribers(cgw_source *source, cgw_feed_state state, bool gap)
{
    CGW_LIST_EACH (link, &source->subscribers)
        cgw_subscriber_tell(CGW_OWNER(link, cgw_source_subscriber, in_source), state, gap);
}

void cgw_source_set_up(cgw_source *source, bool gap)
{
    if (source->state == CGW_SOURCE_UP) {
        if (gap)
            tell_subscribers(source, CGW_FEED_GAP, false);
        return;
    }
    cgw_route_state *state = source->owner;
    if (source->state == CGW_SOURCE_FAILING && state->sources_failing == 1 && state->last_fault) {
        cgw_log(CGW_LOG_INFO, "route %s is up", state->route->channel);
        state->last_fault = 0;
    }
    source->refusal = (cgw_status){0};
    set_state(source, CGW_SOURCE_UP);
    tell_subscribers(source, CGW_FEED_UP, gap);
}

void cgw_source_set_down(cgw_source *source, const cgw_fault *fault)
{
    cgw_status refusal = cgw_status_of_fault(fault);
    bool news = source->state == CGW_SOURCE_UP || source->refusal.code != refusal.code;
    source->refusal = refusal;
    if (fault->of_alarm) /* a gateway that is not ready gets no clients to drain the queues */
        atomic_store(&cgw_stats.attached, true);
    cgw_route_state_fault(source->owner, fault);
    set_state(source, CGW_SOURCE_FAILING);
    if (news)
        tell_subscribers(source, CGW_FEED_DOWN, false);
}

void cgw_source_tell_gap(cgw_source *source)
{
    cgw_log(CGW_LOG_WARN,
            "route %s: the broker was a whole window of credit ahead, and may have discarded messages; "
            "subscribers are told of a gap. A route with \"persistence: durable\" loses none",
            source->owner->route->channel);
    if (source->state == CGW_SOURCE_UP)
        tell_subscribers(source, CGW_FEED_GAP, false);
}

void cgw_source_settle(cgw_source *source, cgw_delivery_tag *tag, cgw_settlement how)
{
    if (tag)
        source->owner->router->driver->settle(source->receiver, tag, how);
}

void cgw_source_offer_credit(cgw_source *source)
{
    if (source->receiver)
        source->owner->router->driver->offer_credit(source->receiver);
}

static void free_subscriber(cgw_source_subscriber *subscriber)
{
    cgw_map_remove(&subscriber->source->owner->router->subscribers, CGW_KEY(subscriber->key));
    cgw_list_remove(&subscriber->in_source);
    free(subscriber->channel);
    free(subscriber);
}

void cgw_source_close(cgw_source *source)
{
    if (!source)
        return;
    cgw_router *router = source->owner->router;
    if (source->kind->closing)
        source->kind->closing(source);
    CGW_LIST_EACH (link, &source->subscribers) {
        cgw_source_subscriber *subscriber = CGW_OWNER(link, cgw_source_subscriber, in_source);
        cgw_subscriber_refuse(router, subscriber->key, (cgw_status){503, "The route has changed"});
        free_subscriber(subscriber);
    }
    if (source->receiver)
        router->driver->close(source->receiver);
    set_state(source, CGW_SOURCE_STARTING);
    cgw_buf_free(&source->key);
    free(source);
}

void cgw_source_add_subscriber(cgw_source *source, cgw_event *want)
{
    cgw_source_subscriber *subscriber = cgw_alloc(source->kind->subscriber_size);
    *subscriber = (cgw_source_subscriber){
        .key = {want->id, want->worker}, .source = source, .channel = want->want.channel};
    want->want.channel = NULL;
    cgw_list_append(&source->subscribers, &subscriber->in_source);
    cgw_map_put(&source->owner->router->subscribers, CGW_KEY(subscriber->key), subscriber);
    cgw_subscriber_tell(subscriber, source->state == CGW_SOURCE_UP ? CGW_FEED_UP : CGW_FEED_DOWN, false);
    if (source->kind->joined)
        source->kind->joined(subscriber);
}

void cgw_source_remove_subscriber(cgw_source_subscriber *subscriber, uint64_t sent_through)
{
    cgw_source *source = subscriber->source;
    if (source->kind->leaving)
        source->kind->leaving(subscriber, sent_through);
    free_subscriber(subscriber);
    cgw_source_close_if_unused(source);
}

void cgw_source_close_if_unused(cgw_source *source)
{
    if (source != source->owner->standing && cgw_list_is_empty(&source->subscribers) &&
        !(source->kind->lingers && source->kind->lingers(source))) {
        cgw_map_remove(&source->owner->on_demand, cgw_buf_text(&source->key));
        cgw_source_close(source);
    }
}

void cgw_subscriber_tell(cgw_source_subscriber *subscriber, cgw_feed_state state, bool gap)
{
    cgw_source *source = subscriber->source;
    cgw_event *event = cgw_event_new(CGW_EVENT_FEED, subscriber->key.id);
    event->feed.state = state;
    if (state == CGW_FEED_DOWN) {
        event->feed.refusal = source->refusal;
    } else {
        event->feed.gap = state == CGW_FEED_UP && subscriber->was_up && (gap || subscriber->skipped);
        if (source->kind->position)
            event->feed.position = source->kind->position(source);
        subscriber->was_up = true;
        subscriber->skipped = false;
    }
    cgw_mailbox_post(source->owner->router->ipc->workers[subscriber->key.worker], event);
}

void cgw_subscriber_refuse(cgw_router *router, cgw_subscriber_key key, cgw_status refusal)
{
    cgw_event *event = cgw_event_new(CGW_EVENT_FEED, key.id);
    event->feed.state = CGW_FEED_REFUSED;
    event->feed.refusal = refusal;
    cgw_mailbox_post(router->ipc->workers[key.worker], event);
}

bool cgw_subscriber_catch_up(cgw_source_subscriber *subscriber)
{
    if (!cgw_ipc_has_room(subscriber->source->owner->router->ipc, (unsigned)subscriber->key.worker))
        return false;
    if (subscriber->skipped && subscriber->source->state == CGW_SOURCE_UP)
        cgw_subscriber_tell(subscriber, CGW_FEED_GAP, false);
    return true;
}

bool cgw_subscriber_offer(cgw_source_subscriber *subscriber, cgw_message *message)
{
    cgw_route_state *state = subscriber->source->owner;
    if (!cgw_subscriber_catch_up(subscriber)) {
        subscriber->skipped = true;
        cgw_count(&state->stats->dropped[CGW_DROP_WORKER_FULL], 1);
        return false;
    }
    cgw_ipc_deliver(state->router->ipc, (unsigned)subscriber->key.worker, subscriber->key.id, message, 0);
    return true;
}
