#include "core/subscription.h"

#include "core/fan_out.h"
#include "core/permit.h"
#include "core/replay.h"
#include "core/throttle.h"

static bool is_pattern(const char *name)
{
    return name[strlen(name) - 1] == '*';
}

cgw_subscription *cgw_subscription_new(const char *name)
{
    size_t size = strlen(name) + 1;
    cgw_subscription *subscription = cgw_alloc(sizeof *subscription + size);
    memcpy(subscription->name, name, size);
    subscription->is_pattern = is_pattern(name);
    return subscription;
}

/* Whether one feed carries all of the route, for everyone alike. */
static bool takes_patterns(const cgw_route *route)
{
    return route->standing || (route->kind == CGW_ROUTE_LOCAL && !cgw_mapping_uses_identity(route->mapping));
}

/* The next route after `previous` (at first NULL) that `name` can read from, or NULL. */
static const cgw_route *next_route(const cgw_config *config, const char *name, const cgw_route *previous)
{
    if (cgw_channel_is_meta(name) || strcmp(name, CGW_NOTICE_CHANNEL) == 0)
        return NULL;
    if (!is_pattern(name))
        return previous ? NULL : cgw_config_route_of(config, name);
    for (size_t i = previous ? previous->index + 1 : 0;
         i < config->route_count && !cgw_channel_is_service(name); i++)
        if (takes_patterns(&config->routes[i]) && cgw_mapping_overlaps(config->routes[i].mapping, name))
            return &config->routes[i];
    return NULL;
}

/* Faye hears an answer only on a channel that it subscribed to. Nothing else flows there, so whoever might
 * call may subscribe. */
static cgw_verdict decide(const cgw_route *route, const char *name, const cgw_identity *identity)
{
    if (!route->reply.enabled)
        return cgw_rules_decide(&route->subscribe, route, name, identity);
    cgw_verdict verdict = cgw_rules_decide(&route->publish, route, name, identity);
    return verdict == CGW_ASK_WEBHOOK ? CGW_ALLOW : verdict;
}

bool cgw_subscription_needs_webhook(const cgw_session *session, const char *name)
{
    const cgw_config *config = session->hub->config;
    for (const cgw_route *route = NULL; config->auth.webhook && (route = next_route(config, name, route));)
        if (decide(route, name, session->identity) == CGW_ASK_WEBHOOK)
            return true;
    return false;
}

static cgw_refusal check_confirming(const cgw_route *route, const cgw_session *session)
{
    if (session->plain && route->kind == CGW_ROUTE_QUEUE && route->persistence != CGW_PERSIST_NONE)
        return (cgw_refusal){403, "a plain stream cannot confirm the messages of this queue"};
    if (route->require_ack && !session->acks)
        return (cgw_refusal){403, "this channel needs the ack extension"};
    return CGW_GRANTED;
}

static cgw_refusal cover_route(cgw_subscription *subscription, cgw_session *session, const cgw_route *route)
{
    cgw_verdict verdict = decide(route, subscription->name, session->identity);
    if (verdict != CGW_ALLOW && !(verdict == CGW_ASK_WEBHOOK && subscription->webhook == CGW_WEBHOOK_ALLOWED))
        return cgw_refusal_of_verdict(verdict);
    if (route->reply.enabled)
        return CGW_GRANTED;
    cgw_target target;
    cgw_refusal refusal = check_confirming(route, session);
    if (!refusal.code && !subscription->is_pattern)
        refusal = route->standing ? cgw_permit_standing(route, subscription->name)
                                  : cgw_permit_target(route, subscription->name, session->identity, &target);
    if (refusal.code)
        return refusal;
    cgw_cover *cover = CGW_NEW(cgw_cover);
    cover->feed = cgw_feed_hold(session, route, subscription->name, &target);
    cover->next = subscription->covers;
    subscription->covers = cover;
    return CGW_GRANTED;
}

cgw_refusal cgw_subscription_resolve(cgw_subscription *subscription, cgw_session *session)
{
    if (strcmp(subscription->name, CGW_NOTICE_CHANNEL) == 0)
        return CGW_GRANTED;
    cgw_refusal best =
        subscription->is_pattern ? (cgw_refusal){403, "no route takes this pattern"} : CGW_NO_ROUTE;
    for (const cgw_route *route = NULL;
         (route = next_route(session->hub->config, subscription->name, route));) {
        cgw_refusal refusal = cover_route(subscription, session, route);
        if (best.code && (!refusal.code || best.code != 401))
            best = refusal;
    }
    return best;
}

void cgw_cover_start(cgw_cover *cover, cgw_subscription *subscription)
{
    cgw_session *session = subscription->session;
    const cgw_route *route = cover->feed->route;
    cover->session = session;
    cover->subscription = subscription;
    cover->since = cover->feed->position.sequence;
    cover->overlapped =
        route && route->has_history && session->subscriptions.count > 1 && session->pattern_count;
    cgw_feed_join(cover);
    if (cover->feed->taker[0]) {
        session->queue_count++;
        bool is_pushed = session->stream && !session->acks && route && route->persistence == CGW_PERSIST_NONE;
        if (!session->away && (is_pushed || cgw_session_is_listening(session)))
            cgw_feed_pause(cover->feed, false);
        else
            session->queues_wait = true;
        cgw_session_schedule(session);
    }
}

void cgw_subscription_activate(cgw_subscription *subscription, cgw_session *session)
{
    subscription->session = session;
    cgw_list_append(&session->subscription_list, &subscription->link);
    cgw_map_put(&session->subscriptions, cgw_text_of(subscription->name), subscription);
    session->pattern_count += subscription->is_pattern;
    for (cgw_cover *cover = subscription->covers; cover; cover = cover->next)
        cgw_cover_start(cover, subscription);
}

void cgw_cover_free(cgw_cover *cover)
{
    if (cover->replay)
        cgw_replay_abandon(cover->replay);
    if (cover->session) {
        cover->session->queue_count -= cover->feed->taker[0] != '\0';
        cgw_throttle_flush(cover->session, cover->feed->id);
        cgw_feed_leave(cover);
        if (cover->feed->holds > 1) /* a subscribe that may yet be refused holds it too */
            cgw_feed_pause(cover->feed, true);
    }
    cgw_feed_release(cover->feed);
    free(cover);
}

void cgw_subscription_uncover(cgw_subscription *subscription)
{
    for (cgw_cover *cover; (cover = subscription->covers);) {
        subscription->covers = cover->next;
        cgw_cover_free(cover);
    }
}

void cgw_subscription_free(cgw_subscription *subscription)
{
    cgw_subscription_uncover(subscription);
    cgw_session *session = subscription->session;
    if (session) {
        cgw_map_remove(&session->subscriptions, cgw_text_of(subscription->name));
        cgw_map_remove(&session->hub->rechecks, CGW_KEY(subscription->ticket));
        session->pattern_count -= subscription->is_pattern;
    }
    cgw_list_remove(&subscription->link);
    free(subscription);
}

static const cgw_cover *cover_of(const cgw_subscription *subscription, const cgw_feed *feed)
{
    const cgw_cover *cover = subscription->covers;
    while (cover && cover->feed != feed)
        cover = cover->next;
    return cover;
}

bool cgw_cover_yields(const cgw_cover *cover, const cgw_message *message)
{
    CGW_LIST_EACH (link, &cover->session->subscription_list) {
        const cgw_subscription *earlier = CGW_OWNER(link, cgw_subscription, link);
        if (earlier == cover->subscription)
            break;
        if (!cgw_channel_matches(earlier->name, message->channel))
            continue;
        const cgw_cover *other = cover_of(earlier, cover->feed);
        if (other && other->since < message->sequence)
            return true;
    }
    return false;
}

void cgw_cover_tell_yielders(const cgw_cover *cover)
{
    const cgw_subscription *own = cover->subscription;
    for (cgw_list *link = own->link.next; link != &cover->session->subscription_list; link = link->next) {
        const cgw_subscription *later = CGW_OWNER(link, cgw_subscription, link);
        const cgw_cover *other = cover_of(later, cover->feed);
        if (other && other->since < cover->feed->position.sequence &&
            (cgw_channel_matches(own->name, later->name) || cgw_channel_matches(later->name, own->name)))
            cgw_outbox_notify(cover->session, "gap", later->name, "");
    }
}

void cgw_subscriptions_pause_queues(cgw_session *session)
{
    CGW_MAP_EACH (cgw_subscription, subscription, &session->subscriptions)
        if (subscription->covers && subscription->covers->feed->taker[0])
            cgw_feed_pause(subscription->covers->feed, session->away);
}

void cgw_subscriptions_free(cgw_session *session)
{
    for (cgw_list *link; (link = cgw_list_shift(&session->subscription_list));)
        cgw_subscription_free(CGW_OWNER(link, cgw_subscription, link));
    cgw_map_free(&session->subscriptions);
}
