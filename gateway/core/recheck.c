#include "core/recheck.h"

#include "core/operation.h"
#include "core/outbox.h"

void cgw_revoke(cgw_subscription *subscription)
{
    cgw_subscription_unbind(subscription); /* first, so that no delivery follows the notice */
    cgw_outbox_notify(subscription->session, "revoked", subscription->name, "");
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

/* Keeps the bindings that are still wanted, and takes the new ones from `wanted`. */
static void change_bindings(cgw_subscription *subscription, cgw_subscription *wanted)
{
    cgw_binding *before = subscription->bindings;
    size_t gained = 0;
    size_t lost = 0;
    subscription->bindings = NULL;
    for (cgw_binding *binding; (binding = wanted->bindings);) {
        wanted->bindings = binding->next;
        cgw_binding *kept = take_binding(&before, binding->feed);
        if (kept) {
            cgw_binding_free(binding);
            binding = kept;
        } else {
            cgw_binding_start(binding, subscription);
            gained++;
        }
        binding->next = subscription->bindings;
        subscription->bindings = binding;
    }
    for (cgw_binding *binding; (binding = before); lost++) {
        before = binding->next;
        cgw_binding_free(binding);
    }
    if (lost > gained)
        cgw_outbox_notify(subscription->session, "revoked", subscription->name, ",\"partial\":true");
    if (lost && gained)
        cgw_outbox_notify(subscription->session, "gap", subscription->name, "");
}

static void recheck_one(cgw_subscription *subscription)
{
    cgw_subscription *wanted = cgw_subscription_new(subscription->name);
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
    cgw_ask_webhook(subscription->session, subscription->ticket, false, subscription->name);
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
