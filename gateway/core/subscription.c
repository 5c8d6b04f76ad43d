#include "core/subscription.h"

#include "core/audit.h"
#include "core/outbox.h"
#include "core/permit.h"
#include "core/positions.h"
#include "core/presence.h"
#include "core/quota.h"
#include "core/replay.h"

static bool is_pattern(const char *name)
{
    return name[strlen(name) - 1] == '*';
}

static int64_t subscription_bytes(const cgw_subscription *subscription)
{
    return CGW_ENTRY_OVERHEAD + (int64_t)(sizeof *subscription + strlen(subscription->name));
}

/* At most: as if no other session shared its subscriber set. */
static int64_t binding_bytes(const cgw_subscription *subscription)
{
    return CGW_ENTRY_OVERHEAD +
           (int64_t)(sizeof(cgw_binding) + sizeof(cgw_subscriber_set) + strlen(subscription->name));
}

cgw_subscription *cgw_subscription_new(cgw_session_manager *manager, const char *name, cgw_terms terms)
{
    size_t size = strlen(name) + 1;
    cgw_subscription *subscription = cgw_alloc(sizeof *subscription + size + sizeof terms.tag);
    memcpy(subscription->name, name, size);
    memcpy(subscription->name + size, &terms.tag, sizeof terms.tag);
    subscription->terms = terms;
    subscription->manager = manager;
    manager->work++;
    subscription->is_pattern = is_pattern(name);
    cgw_quota_count_subscribed(manager, subscription_bytes(subscription));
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
    if (cgw_channel_is_reserved(name))
        return NULL;
    if (!is_pattern(name))
        return previous ? NULL : cgw_config_route_of(config, name);
    for (size_t i = previous ? previous->index + 1 : 0;
         i < config->route_count && !cgw_channel_is_service(name); i++)
        if (takes_patterns(&config->routes[i]) && cgw_mapping_overlaps(config->routes[i].mapping, name))
            return &config->routes[i];
    return NULL;
}

/* Some clients hear an answer only on a channel that they subscribed to. Nothing else flows there, so whoever
 * might call may subscribe. */
static cgw_decision decide(const cgw_route *route, const char *name, const cgw_identity *identity)
{
    if (!route->reply.enabled)
        return cgw_rules_decide(&route->subscribe, route, name, identity);
    cgw_decision decision = cgw_rules_decide(&route->publish, route, name, identity);
    return decision == CGW_ASK_WEBHOOK ? CGW_ALLOW : decision;
}

bool cgw_subscription_needs_webhook(const cgw_session *session, const char *name)
{
    const cgw_config *config = session->manager->config;
    for (const cgw_route *route = NULL; config->auth.webhook && (route = next_route(config, name, route));)
        if (decide(route, name, session->identity) == CGW_ASK_WEBHOOK)
            return true;
    return false;
}

static cgw_status bind_route(cgw_subscription *subscription, cgw_session *session, const cgw_route *route)
{
    const char *name = subscription->name;
    const cgw_identity *identity = session->identity;
    cgw_decision decision = decide(route, name, identity);
    if (decision != CGW_ALLOW &&
        !(decision == CGW_ASK_WEBHOOK && subscription->webhook == CGW_WEBHOOK_ALLOWED))
        return cgw_status_of_decision(decision);
    if (route->reply.enabled)
        return CGW_OK;
    bool needs_confirming = route->kind == CGW_ROUTE_QUEUE && route->persistence != CGW_PERSIST_NONE;
    if (needs_confirming && session->handler->cannot_confirm)
        return (cgw_status){403, session->handler->cannot_confirm};
    if (route->require_ack && !session->acks && !subscription->terms.settles)
        return (cgw_status){403, session->handler->needs_acks};

    cgw_target target;
    cgw_status status = CGW_OK;
    if (!subscription->is_pattern && route->standing) /* the channel enters no address */
        status = cgw_status_of_mapping(cgw_mapping_check_standing(route->mapping, name), NULL);
    else if (!subscription->is_pattern)
        status =
            cgw_status_of_mapping(cgw_identity_target(identity, route->mapping, name, &target), identity);
    if (status.code)
        return status;
    if (route->on_demand && cgw_config_is_cluster_topic(session->manager->config, target.address))
        return CGW_NOT_THE_CLUSTER;
    cgw_binding *binding = CGW_NEW(cgw_binding);
    binding->feed = cgw_feed_open(session, route, name, &target, subscription->terms);
    binding->next = subscription->bindings;
    subscription->bindings = binding;
    cgw_quota_count_subscribed(session->manager, binding_bytes(subscription));
    return CGW_OK;
}

cgw_status cgw_subscription_resolve(cgw_subscription *subscription, cgw_session *session)
{
    if (strcmp(subscription->name, CGW_NOTICE_CHANNEL) == 0)
        return CGW_OK;
    session->manager->work += subscription->is_pattern ? session->manager->config->route_count : 1;
    cgw_status best =
        subscription->is_pattern ? (cgw_status){403, "no route takes this pattern"} : CGW_NO_ROUTE;
    for (const cgw_route *route = NULL;
         (route = next_route(session->manager->config, subscription->name, route));) {
        cgw_status status = bind_route(subscription, session, route);
        if (best.code && (!status.code || best.code != 401))
            best = status;
    }
    return best;
}

void cgw_subscription_activate(cgw_subscription *subscription, cgw_session *session)
{
    subscription->session = session;
    subscription->serial = ++session->manager->last_id;
    cgw_list_append(&session->subscription_list, &subscription->link);
    cgw_map_put(&session->subscriptions, cgw_subscription_key(subscription), subscription);
    session->pattern_count += subscription->is_pattern && !subscription->terms.tag;
    for (cgw_binding *binding = subscription->bindings; binding; binding = binding->next)
        cgw_binding_start(binding, subscription);
    cgw_presence_follow(subscription);
    cgw_positions_follow(subscription);
    cgw_audit_subscribed(session, subscription->name, &subscription->audited);
}

static void free_binding(const cgw_subscription *subscription, cgw_binding *binding)
{
    subscription->manager->work++;
    cgw_quota_count_subscribed(subscription->manager, -binding_bytes(subscription));
    if (binding->replay)
        cgw_replay_abandon(binding->replay);
    if (binding->session)
        cgw_binding_stop(binding);
    cgw_binding_unref_feed(binding->feed);
    free(binding);
}

/* Empties the list, and returns how many it had. */
static size_t free_bindings(const cgw_subscription *subscription, cgw_binding **list)
{
    size_t count = 0;
    for (cgw_binding *binding; (binding = *list); count++) {
        *list = binding->next;
        free_binding(subscription, binding);
    }
    return count;
}

void cgw_subscription_free(cgw_subscription *subscription)
{
    cgw_presence_leave(subscription);
    free_bindings(subscription, &subscription->bindings);
    cgw_session *session = subscription->session;
    if (session) {
        cgw_audit_unsubscribed(session, subscription->name, &subscription->audited,
                               session->ended ? "session_ended" : NULL);
        cgw_map_remove(&session->subscriptions, cgw_subscription_key(subscription));
        cgw_map_remove(&session->manager->rechecks, CGW_KEY(subscription->ticket));
        session->pattern_count -= subscription->is_pattern && !subscription->terms.tag;
    }
    cgw_list_remove(&subscription->link);
    cgw_quota_count_subscribed(subscription->manager, -subscription_bytes(subscription));
    free(subscription);
}

void cgw_subscriptions_pause_queues(cgw_session *session)
{
    CGW_MAP_EACH (cgw_subscription, subscription, &session->subscriptions)
        if (subscription->bindings && subscription->bindings->feed->consumer[0])
            cgw_feed_pause(subscription->bindings->feed, session->away);
}

void cgw_subscriptions_free(cgw_session *session)
{
    CGW_LIST_EACH (cgw_subscription, subscription, &session->subscription_list, link)
        cgw_subscription_free(subscription);
    cgw_map_free(&session->subscriptions);
}

void cgw_revoke(cgw_subscription *subscription)
{
    free_bindings(subscription, &subscription->bindings); /* first, so that no delivery follows the notice */
    cgw_outbox_notify(subscription->session, "revoked", subscription->name, "");
    cgw_audit_unsubscribed(subscription->session, subscription->name, &subscription->audited, "revoked");
    cgw_subscription_free(subscription);
}

/* Takes the binding of `feed` out of a list, or returns NULL. */
static cgw_binding *take_binding(cgw_binding **list, const cgw_feed *feed)
{
    while (*list && (*list)->feed != feed)
        list = &(*list)->next;
    cgw_binding *binding = *list;
    if (binding)
        *list = binding->next;
    return binding;
}

/* Keeps the bindings that are still wanted, and takes the new ones from `wanted`. Both lists stay in the
 * order of the routes, so each is found at once. */
static void change_bindings(cgw_subscription *subscription, cgw_subscription *wanted)
{
    cgw_binding *before = subscription->bindings;
    size_t gained = 0;
    cgw_binding **end = &subscription->bindings;
    *end = NULL;
    for (cgw_binding *binding; (binding = wanted->bindings);) {
        wanted->bindings = binding->next;
        cgw_binding *kept = take_binding(&before, binding->feed);
        if (kept) {
            free_binding(subscription, binding);
            binding = kept;
        } else {
            cgw_binding_start(binding, subscription);
            gained++;
        }
        binding->next = NULL;
        *end = binding;
        end = &binding->next;
    }
    size_t lost = free_bindings(subscription, &before);
    cgw_presence_follow(subscription);
    cgw_positions_follow(subscription);
    if (lost > gained)
        cgw_outbox_notify(subscription->session, "revoked", subscription->name, ",\"partial\":true");
    if (lost && gained)
        cgw_outbox_notify(subscription->session, "gap", subscription->name, "");
}

static void recheck_one(cgw_subscription *subscription)
{
    cgw_audit_subscribed(subscription->session, subscription->name, &subscription->audited);
    cgw_subscription *wanted =
        cgw_subscription_new(subscription->manager, subscription->name, subscription->terms);
    wanted->webhook = subscription->webhook;
    if (cgw_subscription_resolve(wanted, subscription->session).code)
        cgw_revoke(subscription);
    else
        change_bindings(subscription, wanted);
    cgw_subscription_free(wanted);
}

void cgw_recheck(cgw_session *session)
{
    CGW_LIST_EACH (cgw_subscription, subscription, &session->subscription_list, link)
        recheck_one(subscription);
}

/* One question at a time, so that a client cannot flood the webhook by renewing its token. */
static void ask_again(cgw_subscription *subscription)
{
    cgw_session_manager *manager = subscription->session->manager;
    subscription->asks_again = subscription->ticket != 0;
    if (subscription->ticket)
        return;
    subscription->ticket = ++manager->last_id;
    cgw_map_put(&manager->rechecks, CGW_KEY(subscription->ticket), subscription);
    cgw_ask_webhook(manager, subscription->session->identity, &subscription->session->address,
                    subscription->ticket, false, subscription->name);
}

void cgw_recheck_with_webhook(cgw_session *session)
{
    CGW_MAP_EACH (cgw_subscription, subscription, &session->subscriptions)
        if (subscription->webhook == CGW_WEBHOOK_ALLOWED &&
            cgw_subscription_needs_webhook(session, subscription->name))
            ask_again(subscription);
}

void cgw_recheck_read_decision(cgw_session_manager *manager, const cgw_auth_event *event)
{
    cgw_subscription *subscription = cgw_map_remove(&manager->rechecks, CGW_KEY(event->id));
    if (!subscription)
        return;
    subscription->ticket = 0;
    if (event->status.code) {
        subscription->webhook = CGW_WEBHOOK_REFUSED;
        recheck_one(subscription);
    } else if (subscription->asks_again) {
        ask_again(subscription);
    }
}
