/* The steps, each of which may wait: resolve each name (the webhook), await the links, start the replays. */
#include "core/subscribe.h"

#include <sys/param.h>

#include "core/audit.h"
#include "core/outbox.h"
#include "core/presence.h"
#include "core/quota.h"
#include "core/rate_limit.h"
#include "core/replay.h"
#include "core/subscription.h"

#define TOO_MANY ((cgw_status){429, "over limits.subscriptions"})

/* While its links keep coming up, a subscribe waits longer than CGW_BROKER_WAIT_MS. Clients give up at 10 s.
 */
enum { LONGEST_WAIT_MS = 9000, NEXT_LINK_WAIT_MS = 2000 };

struct cgw_subscribe {
    cgw_replay_group group;
    cgw_list pending;     /* subscriptions that are not the session's yet */
    cgw_list *unresolved; /* the first of them that is still to resolve */
    cgw_map named;        /* the same by name, so that a repeat costs nothing */
    size_t added;         /* how many of them are new to the session */
    uint32_t links;       /* how many of those need a link on demand; they are in its `link_count` */
    int64_t until_ms;     /* it waits for links no longer than this */
    uint64_t awaited;     /* the feed that it last waited for */
    bool too_many, had_position, notify_gaps, wants_presence, wants_positions;
    cgw_terms terms;
    cgw_config *config;
    cgw_identity *identity; /* references to the two that it began with */
};

static void release(cgw_operation *operation)
{
    cgw_subscribe *self = (cgw_subscribe *)operation;
    CGW_LIST_EACH (cgw_subscription, subscription, &self->pending, link)
        cgw_subscription_free(subscription);
    if (operation->session)
        operation->session->link_count -= self->links;
    cgw_map_free(&self->named);
    cgw_config_unref(self->config);
    cgw_identity_unref(self->identity);
    cgw_buf_free(&self->group.cursors);
    cgw_buf_free(&self->group.latest);
}

/* The name that was being resolved, or else the first; NULL if there is none. */
static const char *name_at_fault(const cgw_subscribe *self)
{
    const cgw_list *link =
        self->unresolved && self->unresolved != &self->pending ? self->unresolved : self->pending.next;
    return link == &self->pending ? NULL : CGW_OWNER(link, cgw_subscription, link)->name;
}

static void refuse(cgw_operation *operation, cgw_status refusal)
{
    cgw_audit_refusal(operation->manager,
                      &(cgw_refusal){"subscribe", refusal, operation->session,
                                     .channel = name_at_fault((cgw_subscribe *)operation)});
    cgw_operation_finish(operation, &(cgw_result){refusal});
}

static bool fits(const cgw_session *session, size_t added)
{
    int64_t limit = session->manager->config->limits.subscriptions;
    return !limit || !added || (int64_t)(session->subscriptions.count + added) <= limit;
}

cgw_subscribe *cgw_subscribe_new(cgw_session *session, cgw_completion *completion, bool notify_gaps)
{
    cgw_subscribe *self = cgw_operation_new(sizeof *self, session->manager, session, completion);
    self->group.operation.release = release;
    self->notify_gaps = notify_gaps;
    self->until_ms = completion->asked_ms + CGW_BROKER_WAIT_MS;
    self->config = cgw_config_ref(session->manager->config);
    self->identity = cgw_identity_ref(session->identity);
    cgw_list_init(&self->pending);
    return self;
}

static bool needs_link(const cgw_config *config, const cgw_subscription *subscription)
{
    const cgw_route *route =
        subscription->is_pattern ? NULL : cgw_config_route_of(config, subscription->name);
    return route && route->on_demand;
}

void cgw_subscribe_set_terms(cgw_subscribe *self, cgw_terms terms)
{
    self->terms = terms;
}

void cgw_subscribe_add(cgw_subscribe *self, const char *name)
{
    cgw_session *session = self->group.operation.session;
    if (self->too_many || cgw_map_get(&self->named, cgw_text_of(name)))
        return;
    bool is_new = self->terms.tag || !cgw_map_get(&session->subscriptions, cgw_text_of(name));
    self->added += is_new;
    self->too_many = !fits(session, self->added);
    if (self->too_many)
        return;
    cgw_subscription *subscription = cgw_subscription_new(session->manager, name, self->terms);
    if (is_new && self->config->limits.links_per_session && needs_link(self->config, subscription)) {
        self->links++;
        session->link_count++;
    }
    cgw_list_append(&self->pending, &subscription->link);
    cgw_map_put(&self->named, cgw_text_of(subscription->name), subscription);
}

void cgw_subscribe_from(cgw_subscribe *self, const char *name, cgw_text position)
{
    cgw_subscription *subscription = cgw_map_get(&self->named, cgw_text_of(name));
    if (subscription)
        subscription->position = position;
}

void cgw_subscribe_watch_presence(cgw_subscribe *self)
{
    self->wants_presence = true;
}

void cgw_subscribe_follow_positions(cgw_subscribe *self)
{
    self->wants_positions = true;
}

static void succeed(cgw_operation *operation)
{
    cgw_subscribe *self = (cgw_subscribe *)operation;
    if (self->notify_gaps)
        CGW_LIST_EACH (cgw_subscription, subscription, &operation->session->subscription_list, link) {
            if (subscription->lost)
                cgw_outbox_notify(operation->session, "gap", subscription->name, "");
            subscription->lost = false;
        }
    cgw_buf cursors = self->group.cursors;
    cgw_buf latest = self->group.latest;
    self->group.cursors = self->group.latest = (cgw_buf){0};
    cgw_operation_finish(operation, &(cgw_result){.cursors = cgw_buf_text(&cursors),
                                                  .had_position = self->had_position,
                                                  .recovered = !self->group.lost,
                                                  .latest = cgw_buf_text(&latest)});
    cgw_buf_free(&cursors);
    cgw_buf_free(&latest);
}

static void start_one(cgw_subscribe *self, cgw_session *session, cgw_subscription *subscription)
{
    self->had_position |= subscription->position.at != NULL;
    subscription->wants_presence = self->wants_presence;
    subscription->wants_positions = self->wants_positions;
    cgw_subscription *repeated = cgw_map_get(&session->subscriptions, cgw_subscription_key(subscription));
    if (repeated) {
        /* Repeating a subscription changes nothing, but it may ask for the members. */
        if (self->wants_presence)
            cgw_presence_watch(repeated);
        for (cgw_binding *binding = subscription->bindings; binding; binding = binding->next)
            cgw_replay_skip(&self->group, binding, subscription->position);
        cgw_subscription_free(subscription);
        return;
    }
    cgw_subscription_activate(subscription, session);
    for (cgw_binding *binding = subscription->bindings; binding; binding = binding->next)
        cgw_replay_start(&self->group, binding, subscription->position);
}

static void start_all(cgw_operation *operation)
{
    cgw_subscribe *self = (cgw_subscribe *)operation;
    cgw_session *session = operation->session;
    cgw_map_free(&self->named);
    session->link_count -= self->links; /* its bindings count from here on */
    self->links = 0;
    for (cgw_list *link; (link = cgw_list_shift(&self->pending));)
        start_one(self, session, CGW_OWNER(link, cgw_subscription, link));
    if (self->config != session->manager->config || self->identity != session->identity)
        cgw_recheck(session);
    if (self->identity != session->identity)
        cgw_recheck_with_webhook(session);
    operation->resume = succeed;
    if (!self->group.pages_due)
        succeed(operation);
}

static cgw_feed *first_down(const cgw_subscribe *self)
{
    CGW_LIST_EACH (cgw_subscription, subscription, &self->pending, link)
        for (cgw_binding *at = subscription->bindings; at; at = at->next)
            if (!at->feed->up)
                return at->feed;
    return NULL;
}

static void await_links(cgw_operation *operation)
{
    cgw_subscribe *self = (cgw_subscribe *)operation;
    cgw_feed *down = first_down(self);
    int64_t now_ms = operation->manager->now->ms;
    if (down && self->awaited && self->awaited != down->id)
        self->until_ms = MAX(self->until_ms, MIN(now_ms + NEXT_LINK_WAIT_MS,
                                                 operation->completion->asked_ms + LONGEST_WAIT_MS));
    self->awaited = down ? down->id : 0;
    operation->resume = await_links;
    if (!down && fits(operation->session, self->added))
        start_all(operation);
    else if (!down)
        refuse(operation, TOO_MANY);
    else if (down->status.code)
        refuse(operation, down->status);
    else if (now_ms >= self->until_ms)
        refuse(operation, (cgw_status){503, "the link to the broker is down"});
    else
        cgw_operation_wait_in(operation, &down->waiters, self->until_ms);
}

static void read_webhook_answer(cgw_operation *operation);
static void resolve_names(cgw_operation *operation);

/* True if the subscribe goes on in the next turn, after what other clients have asked. */
static bool yields(cgw_operation *operation)
{
    if (!cgw_turn_is_spent(operation->manager))
        return false;
    operation->resume = resolve_names;
    cgw_operation_yield(operation);
    return true;
}

static void resolve_names(cgw_operation *operation)
{
    cgw_subscribe *self = (cgw_subscribe *)operation;
    while (self->unresolved != &self->pending) {
        cgw_subscription *next = CGW_OWNER(self->unresolved, cgw_subscription, link);
        if (!next->webhook && cgw_subscription_needs_webhook(operation->session, next->name)) {
            operation->resume = read_webhook_answer;
            cgw_operation_ask_webhook(operation, operation->session->identity, &operation->session->address,
                                      false, next->name);
            return;
        }
        cgw_status status = cgw_subscription_resolve(next, operation->session);
        if (status.code && next->webhook == CGW_WEBHOOK_REFUSED)
            status = operation->answer;
        else if (!status.code && self->added)
            status = cgw_quota_check_subscribed(operation->manager);
        if (status.code) {
            refuse(operation, status);
            return;
        }
        self->unresolved = self->unresolved->next;
        if (self->unresolved != &self->pending && yields(operation))
            return;
    }
    if (self->too_many)
        refuse(operation, TOO_MANY);
    else
        await_links(operation);
}

static void read_webhook_answer(cgw_operation *operation)
{
    cgw_subscription *asked = CGW_OWNER(((cgw_subscribe *)operation)->unresolved, cgw_subscription, link);
    asked->webhook = operation->answer.code ? CGW_WEBHOOK_REFUSED : CGW_WEBHOOK_ALLOWED;
    resolve_names(operation);
}

/* Before it asks anything of the webhook or the broker. */
static cgw_status check_limits(const cgw_subscribe *self, cgw_session *session)
{
    const cgw_config *config = self->config;
    if (self->links && session->link_count > config->limits.links_per_session)
        return (cgw_status){429, "over limits.links_per_session"};
    if (!cgw_rate_limit_allows(&session->subscribe_allowance, self->named.count,
                               config->limits.subscribe_rate, session->manager->now))
        return (cgw_status){429, "over limits.subscribe_rate"};
    return self->added ? cgw_quota_check_subscribed(session->manager) : CGW_OK;
}

void cgw_subscribe_run(cgw_subscribe *self)
{
    cgw_status status = check_limits(self, self->group.operation.session);
    if (status.code) {
        refuse(&self->group.operation, status);
        return;
    }
    self->unresolved = self->pending.next;
    if (!yields(&self->group.operation))
        resolve_names(&self->group.operation);
}

void cgw_unsubscribe(cgw_session *session, const char *name)
{
    cgw_unsubscribe_tagged(session, name, 0);
}

void cgw_unsubscribe_tagged(cgw_session *session, const char *name, uint32_t tag)
{
    CGW_AUTO_BUF(key);
    cgw_buf_add(&key, (cgw_text){name, strlen(name) + (tag != 0)});
    cgw_buf_add(&key, tag ? CGW_KEY(tag) : CGW_NO_TEXT);
    cgw_subscription *subscription = cgw_map_get(&session->subscriptions, cgw_buf_text(&key));
    if (subscription)
        cgw_subscription_free(subscription);
}

void cgw_settle(cgw_session *session, uint64_t delivery, cgw_settlement how, cgw_completion *completion)
{
    CGW_MAP_EACH (cgw_subscription, subscription, &session->subscriptions) {
        const cgw_feed *feed = subscription->bindings ? subscription->bindings->feed : NULL;
        if (feed && cgw_feed_awaits_settling(feed, delivery)) {
            uint64_t ticket = cgw_operation_await_outcome(session->manager, completion);
            cgw_feed_settle(session->manager, feed->id, delivery, how, ticket);
            if (completion->forwarded)
                completion->forwarded(completion);
            return;
        }
    }
    cgw_complete(completion, (cgw_status){404, "this session has no such delivery to settle"});
}
