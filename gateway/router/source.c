#include "router/source.h"

#include "base/hash.h"

enum {
    SPARE_MS = 15000,
    LEAVING_MS = 1000, /* within which all UNSUBSCRIBEs of one failed subscribe have come */
};

void *cgw_source_new(size_t size, const cgw_source_kind *kind, cgw_route_state *state)
{
    cgw_source *source = cgw_alloc(size);
    *source = (cgw_source){{&kind->consumer}, kind, .router = state->router, .owner = state};
    cgw_list_init(&source->subscribers);
    if (!cgw_list_is_linked(&state->spares))
        cgw_list_init(&state->spares);
    return source;
}

static void set_waiting(cgw_subscriber *subscriber, bool waiting)
{
    subscriber->wait->feeds += (size_t)waiting - subscriber->is_waiting;
    subscriber->is_waiting = waiting;
}

void cgw_source_open_receiver(cgw_source *source, const cgw_terminus *terminus)
{
    cgw_broker_driver *driver = source->router->driver;
    source->consumer.on_demand = source->owner->route->on_demand && terminus->kind != CGW_TERMINUS_REPLIES;
    source->consumer.route = source->owner->id;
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
    CGW_LIST_EACH (cgw_subscriber, subscriber, &source->subscribers, in_source)
        cgw_subscriber_tell(subscriber, state, gap);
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
    if (cgw_list_is_linked(&source->in_spares)) /* it is not worth attaching again */
        cgw_router_after(source->router, &source->spare_timer, 0);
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
        source->router->driver->settle(source->receiver, tag, how);
}

void cgw_source_offer_credit(cgw_source *source)
{
    if (source->receiver)
        source->router->driver->offer_credit(source->receiver);
}

static void free_subscriber(cgw_subscriber *subscriber)
{
    cgw_map_remove(&subscriber->source->router->subscribers, CGW_KEY(subscriber->key));
    cgw_list_remove(&subscriber->in_source);
    set_waiting(subscriber, false);
    free(subscriber->channel);
    free(subscriber);
}

static void stop_sparing(cgw_source *source)
{
    cgw_list_remove(&source->in_spares);
    cgw_timer_cancel(&source->router->timers, &source->spare_timer);
}

static void drop_spare(cgw_timer *timer)
{
    cgw_source *source = CGW_OWNER(timer, cgw_source, spare_timer);
    stop_sparing(source);
    cgw_source_close_if_unused(source);
}

/* While there are spares, a link is always left, so they never cost anybody a refusal. */
static bool has_link_left(const cgw_route_state *state)
{
    return !state->route->max_links || state->on_demand.count < state->route->max_links;
}

static bool is_retry_likely(const cgw_subscriber *leaver)
{
    return !leaver->has_read &&
           (leaver->wait->feeds > 0 || cgw_router_now_ms(leaver->source->router) < leaver->wait->until_ms);
}

static void spare(cgw_source *source)
{
    cgw_route_state *state = source->owner;
    if (!source->consumer.on_demand || source->state != CGW_SOURCE_UP || !has_link_left(state))
        return;
    cgw_list_append(&state->spares, &source->in_spares);
    source->spare_timer.fire = drop_spare;
    cgw_router_after(source->router, &source->spare_timer, SPARE_MS);
}

static void make_way(cgw_route_state *state)
{
    while (!has_link_left(state) && !cgw_list_is_empty(&state->spares))
        drop_spare(&CGW_OWNER(state->spares.next, cgw_source, in_spares)->spare_timer);
}

void cgw_source_close(cgw_source *source)
{
    if (!source)
        return;
    cgw_router *router = source->router;
    if (source->kind->closing)
        source->kind->closing(source);
    cgw_timer_cancel(&router->timers, &source->room_timer);
    stop_sparing(source);
    CGW_LIST_EACH (cgw_subscriber, subscriber, &source->subscribers, in_source) {
        cgw_subscriber_refuse(router, subscriber->key, (cgw_status){503, "The route has changed"});
        free_subscriber(subscriber);
    }
    if (source->receiver)
        router->driver->close(source->receiver);
    set_state(source, CGW_SOURCE_STARTING);
    cgw_buf_free(&source->key);
    free(source);
}

void cgw_source_add_subscriber(cgw_source *source, cgw_router_request *request)
{
    cgw_subscriber *subscriber = cgw_alloc(source->kind->subscriber_size);
    *subscriber = (cgw_subscriber){
        .key = {request->id, request->worker}, .source = source, .channel = request->subscribe.channel};
    request->subscribe.channel = NULL;
    cgw_router *router = source->router;
    subscriber->wait = &router->link_waits[cgw_hash_stable(0, CGW_KEY(request->subscribe.session)) %
                                           CGW_COUNT(router->link_waits)];
    cgw_list_append(&source->subscribers, &subscriber->in_source);
    cgw_map_put(&router->subscribers, CGW_KEY(subscriber->key), subscriber);
    cgw_subscriber_tell(subscriber, source->state == CGW_SOURCE_UP ? CGW_FEED_UP : CGW_FEED_DOWN, false);
    stop_sparing(source);
    make_way(source->owner);
    if (source->consumer.on_demand && source->state != CGW_SOURCE_UP) {
        source->consumer.session = request->subscribe.session;
        cgw_source_offer_credit(source);
    }
    if (source->kind->joined)
        source->kind->joined(subscriber);
}

void cgw_source_remove_subscriber(cgw_subscriber *subscriber, uint64_t sent_through)
{
    cgw_source *source = subscriber->source;
    if (source->kind->leaving)
        source->kind->leaving(subscriber, sent_through);
    if (subscriber->is_waiting)
        subscriber->wait->until_ms = cgw_router_now_ms(source->router) + LEAVING_MS;
    bool may_return = is_retry_likely(subscriber);
    free_subscriber(subscriber);
    if (may_return && cgw_list_is_empty(&source->subscribers))
        spare(source);
    cgw_source_close_if_unused(source);
}

void cgw_source_close_if_unused(cgw_source *source)
{
    if (source != source->owner->standing && cgw_list_is_empty(&source->subscribers) &&
        !cgw_list_is_linked(&source->in_spares) &&
        !(source->kind->lingers && source->kind->lingers(source))) {
        cgw_map_remove(&source->owner->on_demand, cgw_buf_text(&source->key));
        cgw_source_close(source);
    }
}

void cgw_subscriber_tell(cgw_subscriber *subscriber, cgw_feed_state state, bool gap)
{
    cgw_source *source = subscriber->source;
    cgw_router_event *event =
        (cgw_router_event *)CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, subscriber->key.id, .feed.state = state);
    set_waiting(subscriber, state == CGW_FEED_DOWN && !subscriber->was_up && !source->refusal.code);
    if (state == CGW_FEED_DOWN) {
        event->status = source->refusal;
    } else {
        event->feed.gap = state == CGW_FEED_UP && subscriber->was_up && (gap || subscriber->skipped);
        if (source->kind->position)
            event->feed.position = source->kind->position(source);
        subscriber->was_up = true;
        subscriber->skipped = false;
    }
    cgw_mailbox_post(source->router->ipc->workers[subscriber->key.worker], &event->head);
}

void cgw_subscriber_refuse(cgw_router *router, cgw_subscriber_key key, cgw_status refusal)
{
    cgw_mailbox_post(router->ipc->workers[key.worker],
                     CGW_NEW_ROUTER_EVENT(CGW_EVENT_FEED, key.id, refusal, .feed.state = CGW_FEED_REFUSED));
}

/* Tells a skipped subscriber of its gap. False while its worker has no room. */
static bool catch_up(cgw_subscriber *subscriber)
{
    if (!cgw_ipc_has_room(subscriber->source->router->ipc, (unsigned)subscriber->key.worker)) {
        cgw_source_await_room(subscriber->source);
        return false;
    }
    if (subscriber->skipped && subscriber->source->state == CGW_SOURCE_UP)
        cgw_subscriber_tell(subscriber, CGW_FEED_GAP, false);
    return true;
}

void cgw_source_seek_recipient(cgw_source *source, cgw_message *message, const cgw_list *subscribers)
{
    if (!message->recipient)
        return;
    message->no_session = &source->owner->stats->lost[CGW_LOSS_NO_SESSION];
    for (const cgw_list *link = subscribers->next; link != subscribers; link = link->next)
        message->seekers++;
    if (!message->seekers)
        cgw_count(message->no_session, 1);
}

void cgw_subscriber_offer(cgw_subscriber *subscriber, cgw_message *message)
{
    cgw_route_state *state = subscriber->source->owner;
    if (catch_up(subscriber)) {
        cgw_ipc_deliver(state->router->ipc, (unsigned)subscriber->key.worker, subscriber->key.id, message, 0);
    } else {
        subscriber->skipped = true;
        cgw_count(&state->stats->dropped[CGW_DROP_WORKER_FULL], 1);
    }
}

static void poll_room(cgw_timer *timer)
{
    cgw_source *source = CGW_OWNER(timer, cgw_source, room_timer);
    CGW_LIST_EACH (cgw_subscriber, subscriber, &source->subscribers, in_source)
        if (subscriber->skipped)
            catch_up(subscriber);
    if (source->kind->has_room)
        source->kind->has_room(source);
}

void cgw_source_await_room(cgw_source *source)
{
    enum { POLL_MS = 10 }; /* nobody says when a worker has room again */
    source->room_timer.fire = poll_room;
    cgw_router_after(source->router, &source->room_timer, POLL_MS);
}

int cgw_source_full_window(cgw_consumer *consumer)
{
    (void)consumer;
    return CGW_CREDIT_WINDOW;
}
