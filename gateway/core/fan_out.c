#include "core/fan_out.h"

#include "core/outbox.h"
#include "core/replay.h"
#include "core/subscription.h"

/* A client's cursor may come from a worker that was ahead of this one. Unless a replay runs, whatever covers
 * the binding takes the message in this same fan-out, which gives a session one copy anyway. */
static bool is_for(const cgw_binding *binding, const cgw_message *message)
{
    const cgw_identity *identity = message->recipient ? binding->session->identity : NULL;
    return (!message->recipient || (identity && strcmp(identity->user, message->recipient) == 0)) &&
           (!message->sequence || message->sequence > binding->since) &&
           !(binding->overlapped && !cgw_list_is_empty(&binding->session->replays) &&
             cgw_binding_is_covered(binding, message));
}

/* `fan_out` numbers this pass, so that a session with overlapping subscriptions gets one copy. Returns
 * whether the message is for any of them. */
static bool offer(const cgw_feed *feed, cgw_text name, cgw_message_handle *ref, uint64_t fan_out)
{
    cgw_subscriber_set *set = cgw_map_get(&feed->subscriber_sets, name);
    if (!set)
        return false;
    if (!ref->message->recipient)
        set->through = ref->message->sequence;
    int64_t taken = 0;
    bool is_wanted = false;
    CGW_LIST_EACH (cgw_binding, binding, &set->bindings, in_set) {
        if (!is_for(binding, ref->message))
            continue;
        is_wanted = true;
        if (binding->replay) {
            cgw_replay_set_aside(binding->replay, ref);
        } else if (binding->tag || binding->session->last_fan_out != fan_out) {
            if (!binding->tag)
                binding->session->last_fan_out = fan_out;
            cgw_binding_deliver(binding, ref);
            taken++;
        }
    }
    cgw_count(&feed->stats->deliveries, taken);
    return is_wanted;
}

static void deliver_to_all(cgw_feed *feed, cgw_message *message)
{
    if (message->sequence) {
        feed->position.sequence = message->sequence;
        feed->position.time_ms = message->time_ms;
        feed->position.mark = message->mark;
    }
    cgw_message_handle *ref = cgw_feed_handle_of(feed, message);
    uint64_t fan_out = ++feed->manager->last_id;
    bool is_wanted = offer(feed, cgw_text_of(message->channel), ref, fan_out);
    if (feed->pattern_count) {
        cgw_channel_patterns walk;
        for (cgw_channel_patterns_start(&walk, message->channel); cgw_channel_patterns_next(&walk);)
            is_wanted |= offer(feed, (cgw_text){walk.name, walk.len}, ref, fan_out);
    }
    if (!is_wanted)
        cgw_message_found_nobody(message);
    cgw_message_handle_unref(ref);
}

/* If the consumer or the route is gone, the feed will go too, and the router takes the message back. */
static void deliver_to_consumer(cgw_feed *feed, cgw_message *message, uint64_t delivery)
{
    cgw_session *consumer = cgw_map_get(&feed->manager->sessions, cgw_text_of(feed->consumer));
    if (!consumer || consumer->ended || !feed->route)
        return;
    cgw_message_handle *ref = cgw_feed_handle_of(feed, message);
    ref->delivery = delivery;
    ref->needs_confirming = feed->route->persistence != CGW_PERSIST_NONE;
    if (message->delivery) {
        feed->unsettled = cgw_resize(feed->unsettled, feed->unsettled_count + 1, sizeof *feed->unsettled);
        feed->unsettled[feed->unsettled_count++] = delivery;
    }
    cgw_outbox_add_tagged(consumer, ref, feed->terms.tag);
    cgw_message_handle_unref(ref);
    cgw_count(&feed->stats->deliveries, 1);
    if (consumer->away)
        cgw_outbox_give_back(consumer);
}

void cgw_fan_out_delivery(cgw_session_manager *manager, const cgw_router_event *event)
{
    cgw_feed *feed = cgw_map_get(&manager->feeds, CGW_KEY(event->id));
    if (feed && feed->consumer[0])
        deliver_to_consumer(feed, event->message, event->delivery);
    else if (feed)
        deliver_to_all(feed, event->message);
    else
        cgw_message_found_nobody(event->message);
}

void cgw_fan_out_local(cgw_session_manager *manager, uint64_t route, cgw_message *message)
{
    cgw_feed *feed = cgw_map_get(&manager->shared_feeds, CGW_KEY(route));
    if (feed)
        deliver_to_all(feed, message);
}

static void notify_all(const cgw_feed *feed, const char *event, const char *more)
{
    CGW_MAP_EACH (cgw_subscriber_set, set, &feed->subscriber_sets) {
        cgw_message_handle *notice = NULL;
        CGW_LIST_EACH (cgw_binding, binding, &set->bindings, in_set) {
            if (binding->replay)
                cgw_replay_distrust_live(binding->replay);
            cgw_outbox_notify_each(binding->session, event, set->name, more, &notice);
        }
        if (notice)
            cgw_message_handle_unref(notice);
    }
}

/* A reload or a new token moved subscriptions to a link that there is no room for. */
static void revoke_all(cgw_feed *feed)
{
    for (const cgw_subscriber_set *set; (set = cgw_map_any(&feed->subscriber_sets));)
        cgw_revoke(CGW_OWNER(set->bindings.next, cgw_binding, in_set)->subscription);
}

static void change_state(cgw_feed *feed, const cgw_router_event *event)
{
    cgw_feed_state state = event->feed.state;
    if (state == CGW_FEED_GAP)
        notify_all(feed, "gap", "");
    else if (state == CGW_FEED_UP && feed->was_up && !feed->up)
        notify_all(feed, "resumed", event->feed.gap ? ",\"gap\":true" : "");
    else if (state == CGW_FEED_DOWN && feed->up)
        notify_all(feed, "interrupted", "");

    feed->up = state == CGW_FEED_UP || (state == CGW_FEED_GAP && feed->up);
    feed->was_up |= feed->up;
    feed->status = event->status;
    if (state == CGW_FEED_UP || state == CGW_FEED_GAP)
        feed->position = event->feed.position;
    /* With 503 the route is gone, and the configuration that says what follows is on its way. */
    if (state == CGW_FEED_REFUSED)
        cgw_feed_retire(feed);
    if (state == CGW_FEED_REFUSED && feed->status.code != 503)
        revoke_all(feed);
}

void cgw_fan_out_state(cgw_session_manager *manager, const cgw_router_event *event)
{
    cgw_feed *feed = cgw_map_get(&manager->feeds, CGW_KEY(event->id));
    if (!feed)
        return;
    feed->refs++;
    change_state(feed, event);
    CGW_LIST_EACH (cgw_operation, operation, &feed->waiters, in_wait)
        cgw_operation_wake(operation);
    cgw_binding_unref_feed(feed);
}
