#include "core/subscribe.h"

#include "core/cursors.h"
#include "core/exchange.h"
#include "core/recheck.h"
#include "core/replay.h"
#include "core/reply.h"

#define BAD_NAMES ((cgw_refusal){400, "a channel or pattern is missing or invalid or too long"})
#define TOO_MANY ((cgw_refusal){429, "over limits.subscriptions"})

void cgw_subscribing_free(cgw_subscribing *subscribing)
{
    if (subscribing->phase == CGW_SUBSCRIBE_NEW)
        return;
    for (cgw_list *link; (link = cgw_list_shift(&subscribing->pending));)
        cgw_subscription_free(CGW_OWNER(link, cgw_subscription, link));
    cgw_map_free(&subscribing->named);
    cgw_config_release(subscribing->config);
    cgw_identity_release(subscribing->identity);
    cgw_buf_free(&subscribing->cursors);
    *subscribing = (cgw_subscribing){0};
}

void cgw_subscribing_started(cgw_subscribing *subscribing, const cgw_cover *cover, const cgw_cursor *start,
                             bool recovered)
{
    subscribing->lost |= !recovered;
    if (cover->subscription) /* a repeat has none */
        cover->subscription->lost |= !recovered;
    if (start)
        cgw_cursors_keep_earliest(&subscribing->cursors, start);
}

static bool fits(const cgw_session *session, size_t added)
{
    int64_t limit = session->hub->config->limits.subscriptions;
    return !limit || !added || (int64_t)(session->subscriptions.count + added) <= limit;
}

static bool resolve_name(cgw_exchange *exchange, cgw_session *session, const char *name, cgw_refusal *refusal)
{
    cgw_subscribing *subscribing = &exchange->subscribing;
    if (cgw_map_get(&subscribing->named, cgw_text_of(name)))
        return true;
    bool is_new = !cgw_map_get(&session->subscriptions, cgw_text_of(name));
    if (!fits(session, subscribing->added + is_new)) {
        *refusal = TOO_MANY;
        return true;
    }
    cgw_refusal webhook = CGW_GRANTED;
    bool asks = exchange->verdict.arrived || cgw_subscription_needs_webhook(session, name);
    if (asks && !cgw_exchange_ask_webhook(exchange, session, false, name, &webhook))
        return false;

    cgw_subscription *subscription = cgw_subscription_new(name);
    if (asks)
        subscription->webhook = webhook.code ? CGW_WEBHOOK_REFUSED : CGW_WEBHOOK_ALLOWED;
    cgw_list_append(&subscribing->pending, &subscription->link);
    cgw_map_put(&subscribing->named, cgw_text_of(subscription->name), subscription);
    subscribing->added += is_new;
    *refusal = cgw_subscription_resolve(subscription, session);
    if (refusal->code && webhook.code)
        *refusal = webhook;
    return true;
}

static bool resolve_all(cgw_exchange *exchange, cgw_session *session, cgw_refusal *refusal)
{
    char name[CGW_CHANNEL_MAX + 1];
    cgw_text value;
    for (cgw_names rest = exchange->subscribing.names; !refusal->code && cgw_names_next(&rest, &value);) {
        cgw_envelope_name(value, name);
        if (!resolve_name(exchange, session, name, refusal))
            return false;
        exchange->subscribing.names = rest;
    }
    return true;
}

static bool await_links(cgw_exchange *exchange, cgw_refusal *refusal)
{
    CGW_LIST_EACH (link, &exchange->subscribing.pending)
        for (cgw_cover *cover = CGW_OWNER(link, cgw_subscription, link)->covers; cover; cover = cover->next) {
            cgw_feed *feed = cover->feed;
            if (feed->up)
                continue;
            if (!feed->refusal.code && !cgw_exchange_is_late(exchange)) {
                cgw_exchange_wait_in(exchange, &feed->waiters);
                return false;
            }
            *refusal =
                feed->refusal.code ? feed->refusal : (cgw_refusal){503, "the link to the broker is down"};
            return true;
        }
    return true;
}

/* In one pass, as both the names and `ext.replay` may be many. */
static void assign_positions(const cgw_map *named, cgw_text by_name)
{
    char name[CGW_CHANNEL_MAX + 1];
    cgw_text key;
    cgw_text value;
    if (!cgw_json_is_object(by_name))
        return;
    for (cgw_json_walk walk = {by_name}; cgw_json_next_member(&walk, &key, &value);) {
        cgw_envelope_name(key, name);
        cgw_subscription *subscription = cgw_map_get(named, cgw_text_of(name));
        if (subscription && cgw_json_is_string(value))
            subscription->position = (cgw_text){value.at + 1, value.len - 2};
        else if (subscription)
            subscription->position = cgw_text_is(value, "null") ? CGW_NO_TEXT : value;
    }
}

static void start_one(cgw_exchange *exchange, cgw_session *session, cgw_subscription *subscription,
                      cgw_text position)
{
    exchange->subscribing.asked_replay |= position.at != NULL;
    if (cgw_map_get(&session->subscriptions, cgw_text_of(subscription->name))) {
        /* Repeating a subscription changes nothing. */
        for (cgw_cover *cover = subscription->covers; cover; cover = cover->next)
            cgw_replay_skip(exchange, cover, position);
        cgw_subscription_free(subscription);
        return;
    }
    cgw_subscription_activate(subscription, session);
    for (cgw_cover *cover = subscription->covers; cover; cover = cover->next)
        cgw_replay_start(exchange, cover, position);
}

static void start_all(cgw_exchange *exchange, cgw_session *session, cgw_positions positions)
{
    cgw_subscribing *subscribing = &exchange->subscribing;
    assign_positions(&subscribing->named, positions.by_name);
    cgw_map_free(&subscribing->named);
    for (cgw_list *link; (link = cgw_list_shift(&subscribing->pending));) {
        cgw_subscription *subscription = CGW_OWNER(link, cgw_subscription, link);
        start_one(exchange, session, subscription,
                  positions.for_all.len ? positions.for_all : subscription->position);
    }
    if (subscribing->config != session->hub->config || subscribing->identity != session->identity)
        cgw_recheck(session);
    if (subscribing->identity != session->identity)
        cgw_recheck_with_webhook(session);
}

bool cgw_subscribe(cgw_exchange *exchange, cgw_session *session, cgw_text names, cgw_positions positions,
                   cgw_refusal *refusal)
{
    cgw_subscribing *subscribing = &exchange->subscribing;
    *refusal = CGW_GRANTED;
    if (subscribing->phase == CGW_SUBSCRIBE_NEW) {
        *subscribing = (cgw_subscribing){CGW_SUBSCRIBE_RESOLVING, cgw_names_of(names),
                                         .config = cgw_config_hold(session->hub->config),
                                         .identity = cgw_identity_hold(session->identity)};
        cgw_list_init(&subscribing->pending);
        if (!cgw_names_are_valid(names))
            *refusal = BAD_NAMES;
    }
    if (subscribing->phase == CGW_SUBSCRIBE_RESOLVING) {
        if (!resolve_all(exchange, session, refusal))
            return false;
        subscribing->phase = CGW_SUBSCRIBE_LINKING;
    }
    if (subscribing->phase == CGW_SUBSCRIBE_LINKING && !refusal->code) {
        if (!await_links(exchange, refusal))
            return false;
        if (!refusal->code && !fits(session, subscribing->added))
            *refusal = TOO_MANY;
        if (!refusal->code)
            start_all(exchange, session, positions);
        subscribing->phase = CGW_SUBSCRIBE_STARTING;
    }
    return subscribing->pages_due == 0;
}

bool cgw_subscribe_run(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request)
{
    cgw_refusal refusal;
    cgw_positions positions = {.by_name = cgw_json_member(request->ext, "replay")};
    if (!cgw_subscribe(exchange, session, request->subscription, positions, &refusal))
        return false;
    if (refusal.code) {
        cgw_reply_plain(exchange->hub, &exchange->replies, request, refusal);
        return true;
    }
    const cgw_subscribing *subscribing = &exchange->subscribing;
    cgw_reply reply = cgw_reply_begin(exchange->hub, &exchange->replies, request, CGW_GRANTED);
    if (subscribing->cursors.len)
        cgw_json_quote(cgw_reply_ext(&reply, "cursor"), cgw_buf_text(&subscribing->cursors));
    if (subscribing->asked_replay)
        cgw_buf_puts(cgw_reply_ext(&reply, "recovered"), subscribing->lost ? "false" : "true");
    cgw_reply_end(&reply);
    return true;
}

cgw_refusal cgw_unsubscribe(cgw_session *session, cgw_text names)
{
    if (!cgw_names_are_valid(names))
        return BAD_NAMES;
    char name[CGW_CHANNEL_MAX + 1];
    cgw_text value;
    for (cgw_names rest = cgw_names_of(names); cgw_names_next(&rest, &value);) {
        cgw_envelope_name(value, name);
        cgw_subscription *subscription = cgw_map_get(&session->subscriptions, cgw_text_of(name));
        if (subscription)
            cgw_subscription_free(subscription);
    }
    return CGW_GRANTED;
}
