#include "core/binding.h"

#include "core/outbox.h"
#include "core/throttle.h"

/* A link that a reload opens is usually up sooner. */
enum { LATE_MS = 1000 };

static void join_set(cgw_binding *binding)
{
    cgw_feed *feed = binding->feed;
    cgw_text name = cgw_text_of(binding->subscription->name);
    cgw_subscriber_set *set = cgw_map_get(&feed->subscriber_sets, name);
    if (!set) {
        set = cgw_alloc(sizeof *set + name.len + 1);
        cgw_list_init(&set->bindings);
        name.at = memcpy(set->name, name.at, name.len);
        cgw_map_put(&feed->subscriber_sets, name, set);
    }
    cgw_list_append(&set->bindings, &binding->in_set);
    binding->set = set;
    feed->pattern_count += binding->subscription->is_pattern;
}

static void tell_if_still_down(cgw_timer *timer)
{
    cgw_feed *feed = CGW_OWNER(timer, cgw_feed, late);
    if (feed->was_up)
        return;
    feed->was_up = true; /* so that `resumed` follows */
    CGW_MAP_EACH (cgw_subscriber_set, set, &feed->subscriber_sets)
        CGW_LIST_EACH (cgw_binding, binding, &set->bindings, in_set)
            cgw_outbox_notify(binding->session, "interrupted", set->name, "");
}

/* A subscribe waits for its feeds, but a reload or a new token moves a subscription at once. */
static void tell_if_down(const cgw_binding *binding)
{
    cgw_feed *feed = binding->feed;
    if (feed->up)
        return;
    feed->late.fire = tell_if_still_down;
    if (feed->was_up)
        cgw_outbox_notify(binding->session, "interrupted", binding->subscription->name, "");
    else
        cgw_timer_hasten(&feed->manager->timers, &feed->late, feed->manager->now->ms + LATE_MS);
}

void cgw_binding_start(cgw_binding *binding, cgw_subscription *subscription)
{
    cgw_session *session = subscription->session;
    const cgw_route *route = binding->feed->route;
    binding->session = session;
    binding->subscription = subscription;
    binding->tag = subscription->terms.tag;
    binding->since = binding->feed->position.sequence;
    binding->overlapped = !binding->tag && route && route->has_history && session->subscriptions.count > 1 &&
                          session->pattern_count;
    join_set(binding);
    tell_if_down(binding);
    session->link_count += binding->feed->on_demand;
    if (binding->feed->consumer[0]) {
        session->queue_count++;
        bool is_pushed =
            session->streaming && !session->acks && route && route->persistence == CGW_PERSIST_NONE;
        if (!session->away && (is_pushed || session->listening))
            cgw_feed_pause(binding->feed, false);
        else
            session->queues_wait = true;
        /* With a queue the session can count as away, so its timer must work out its deadlines again. */
        cgw_timer_hasten(&session->manager->timers, &session->timer, session->manager->now->ms);
    }
}

void cgw_binding_stop(cgw_binding *binding)
{
    cgw_subscriber_set *set = binding->set;
    binding->session->queue_count -= binding->feed->consumer[0] != '\0';
    binding->session->link_count -= binding->feed->on_demand;
    cgw_throttle_flush(binding->session, binding->feed->id, binding->tag);
    cgw_list_remove(&binding->in_set);
    binding->feed->pattern_count -= binding->subscription->is_pattern;
    if (cgw_list_is_empty(&set->bindings)) {
        cgw_map_remove(&binding->feed->subscriber_sets, cgw_text_of(set->name));
        free(set);
    }
    if (binding->feed->refs > 1) /* a subscribe that may yet be refused has a reference too */
        cgw_feed_pause(binding->feed, true);
}

void cgw_binding_unref_feed(cgw_feed *feed)
{
    if (--feed->refs)
        return;
    cgw_session *consumer =
        feed->consumer[0] ? cgw_map_get(&feed->manager->sessions, cgw_text_of(feed->consumer)) : NULL;
    if (consumer)
        cgw_outbox_forget_feed(consumer, feed->id);
    cgw_feed_free(feed);
}

void cgw_binding_deliver(const cgw_binding *binding, cgw_message_handle *ref)
{
    const cgw_route *route = binding->feed->route;
    if (route && route->min_interval_ms) {
        cgw_throttle_add(binding->session, ref, binding->tag, route->min_interval_ms);
        return;
    }
    if (!cgw_list_is_empty(&binding->session->throttles)) /* a reload may have lifted max_rate */
        cgw_throttle_flush(binding->session, ref->feed, binding->tag);
    cgw_outbox_add_tagged(binding->session, ref, binding->tag);
}

static const cgw_binding *binding_of(const cgw_subscription *subscription, const cgw_feed *feed)
{
    const cgw_binding *binding = subscription->bindings;
    while (binding && binding->feed != feed)
        binding = binding->next;
    return binding;
}

static bool is_covered_by(const cgw_binding *binding, cgw_text name, const cgw_message *message)
{
    const cgw_subscription *other = cgw_map_get(&binding->session->subscriptions, name);
    if (!other || other->serial >= binding->subscription->serial)
        return false;
    const cgw_binding *earlier = binding_of(other, binding->feed);
    return earlier && earlier->since < message->sequence;
}

bool cgw_binding_is_covered(const cgw_binding *binding, const cgw_message *message)
{
    cgw_channel_patterns walk;
    for (cgw_channel_patterns_start(&walk, message->channel); cgw_channel_patterns_next(&walk);)
        if (is_covered_by(binding, (cgw_text){walk.name, walk.len}, message))
            return true;
    return is_covered_by(binding, cgw_text_of(message->channel), message);
}

void cgw_binding_notify_covered(const cgw_binding *binding)
{
    const cgw_subscription *own = binding->subscription;
    if (!binding->session->pattern_count || binding->tag)
        return;
    for (cgw_list *link = own->link.next; link != &binding->session->subscription_list; link = link->next) {
        const cgw_subscription *later = CGW_OWNER(link, cgw_subscription, link);
        const cgw_binding *other = binding_of(later, binding->feed);
        if (other && other->since < binding->feed->position.sequence &&
            (cgw_channel_matches(own->name, later->name) || cgw_channel_matches(later->name, own->name)))
            cgw_outbox_notify(binding->session, "gap", later->name, "");
    }
}
