#include "core/publish.h"

#include "core/fan_out.h"
#include "core/forward.h"
#include "core/permit.h"
#include "core/rate_limit.h"
#include "core/reply.h"

/* Clients may send the id back as the string that they got, or as a number. */
static bool read_delivery_id(cgw_text value, int64_t *id)
{
    return cgw_json_integer(cgw_json_is_string(value) ? (cgw_text){value.at + 1, value.len - 2} : value, id);
}

/* Unless it is refused, the reply follows the router's outcome. */
static cgw_refusal settle_by_hand(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request)
{
    static const struct {
        const char *verb;
        cgw_settlement how;
    } verbs[] = {{"accept", CGW_SETTLE_ACCEPT}, {"release", CGW_SETTLE_FAIL}, {"reject", CGW_SETTLE_REJECT}};
    for (size_t i = 0; i < CGW_COUNT(verbs); i++) {
        int64_t id = 0;
        if (!read_delivery_id(cgw_json_member(request->data, verbs[i].verb), &id))
            continue;
        CGW_MAP_EACH (cgw_subscription, subscription, &session->subscriptions) {
            const cgw_feed *feed = subscription->covers ? subscription->covers->feed : NULL;
            if (!feed || !cgw_feed_awaits_settling(feed, (uint64_t)id))
                continue;
            uint64_t ticket = cgw_forward_await_outcome(exchange, request);
            cgw_feed_settle(session->hub, feed->id, (uint64_t)id, verbs[i].how, ticket);
            return CGW_GRANTED;
        }
        return (cgw_refusal){404, "this session has no such delivery to settle"};
    }
    return (cgw_refusal){400, "expected accept or release or reject with a delivery id"};
}

/* It is refused whole rather than skip a worker that is behind. */
static cgw_refusal broadcast(cgw_hub *hub, const cgw_route *route, const char *channel,
                             const cgw_envelope *request)
{
    cgw_post *post = hub->post;
    for (unsigned worker = 0; worker < post->worker_count; worker++)
        if (worker != hub->worker && !cgw_post_has_room(post, worker))
            return (cgw_refusal){503, "the gateway is overloaded"};
    cgw_buf data = {0};
    cgw_json_compact(&data, request->data);
    cgw_message *message = cgw_message_new(&(cgw_draft){
        .channel = channel,
        .data = cgw_buf_text(&data),
        .binary = cgw_json_member(request->ext, "binary").at != NULL,
        .received_us = cgw_hub_now(hub)->us,
    });
    cgw_buf_free(&data);
    for (unsigned worker = 0; worker < post->worker_count; worker++)
        if (worker != hub->worker)
            cgw_post_broadcast(post, worker, route->id, message);
    cgw_feed_broadcast(hub, route->id, message);
    cgw_message_release(message);
    return CGW_GRANTED;
}

static cgw_refusal publish_locally(cgw_hub *hub, const cgw_route *route, const char *channel,
                                   const cgw_envelope *request)
{
    /* What one client sends to /service never reaches another. */
    cgw_refusal refusal =
        cgw_channel_is_service(channel) ? CGW_GRANTED : broadcast(hub, route, channel, request);
    cgw_route_stats *stats = hub->route_stats[route->index];
    cgw_count(refusal.code ? &stats->publish_failures : &stats->publishes, 1);
    return refusal;
}

static cgw_refusal check_message(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request)
{
    cgw_hub *hub = exchange->hub;
    if (!request->data.at)
        return (cgw_refusal){400, "a publish needs data"};
    if ((int64_t)(request->data.len + cgw_json_member(request->ext, "headers").len) >
        hub->config->limits.message_size)
        return (cgw_refusal){413, "over limits.message_size"};
    bool is_counted = exchange->verdict.arrived;
    if (!is_counted &&
        !cgw_pace_allows(&session->publish_pace, hub->config->limits.publish_rate, cgw_hub_now(hub)))
        return (cgw_refusal){429, "over limits.publish_rate"};
    return CGW_GRANTED;
}

/* False while the webhook is asked. */
static bool check_route(cgw_exchange *exchange, const cgw_session *session, const cgw_route *route,
                        const char *channel, cgw_target *target, cgw_refusal *refusal)
{
    cgw_verdict verdict = cgw_rules_decide(&route->publish, route, channel, session->identity);
    if (verdict == CGW_DENY || verdict == CGW_NEEDS_TOKEN) {
        *refusal = cgw_refusal_of_verdict(verdict);
        return true;
    }
    *refusal = cgw_permit_target(route, channel, session->identity, target);
    return refusal->code || verdict == CGW_ALLOW ||
           cgw_exchange_ask_webhook(exchange, session, true, channel, refusal);
}

bool cgw_publish_run(cgw_exchange *exchange, cgw_session *session, const char *channel,
                     const cgw_envelope *request)
{
    cgw_hub *hub = exchange->hub;
    if (strcmp(channel, CGW_NOTICE_CHANNEL) == 0) {
        cgw_refusal refusal = settle_by_hand(exchange, session, request);
        if (refusal.code)
            cgw_reply_plain(hub, &exchange->replies, request, refusal);
        return true;
    }
    const cgw_route *route = cgw_config_route_of(hub->config, channel);
    cgw_refusal refusal = route ? check_message(exchange, session, request) : CGW_NO_ROUTE;
    cgw_target target;
    if (route && !refusal.code) {
        if (!check_route(exchange, session, route, channel, &target, &refusal))
            return false;
        bool is_local = route->kind == CGW_ROUTE_LOCAL;
        if (!refusal.code && (!is_local || (route->has_history && !cgw_channel_is_service(channel)))) {
            cgw_forward(exchange, session, request, route, channel, is_local ? NULL : target.address);
            return true;
        }
        if (!refusal.code)
            refusal = publish_locally(hub, route, channel, request);
    }
    cgw_reply_plain(hub, &exchange->replies, request, refusal);
    return true;
}
