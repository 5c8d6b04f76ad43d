/* subscribe.c: SUBSCRIBE and UNSUBSCRIBE. */
#include "core/subscribe.h"

#include <sys/param.h>

#include "core/session.h"
#include "protocol/stomp/commands.h"

#define NO_DURABLE \
    "a client cannot have its own durable subscription; use a durable route and the replay header"

enum { ID_MAX = 255 };

/* What a broker would act on and the gateway cannot. An empty value, or the one given here, asks for nothing.
 */
static const struct {
    const char *header, *harmless, *reason;
    bool suits_queues; /* it then describes a queue that is there already */
} unsupported[] = {
    {"selector", "", "a client cannot have its own selector; put it in the route"},
    {"activemq.subscriptionName", "", NO_DURABLE},
    {"activemq.subcriptionName", "", NO_DURABLE},
    {"durable-subscription-name", "", NO_DURABLE},
    {"durable-subscriber-name", "", NO_DURABLE},
    {"durable", "false", NO_DURABLE, true},
    {"persistent", "false", NO_DURABLE, true},
    {"auto-delete", "true", NO_DURABLE, true},
    {"x-queue-name", "", "x-queue-name is not supported; use a route with that queue", true},
    {"x-stream-offset", "next", "x-stream-offset is not supported; use the replay header"},
    {"activemq.retroactive", "false", "activemq.retroactive is not supported; use history.on_subscribe"},
    {"activemq.exclusive", "false", "activemq.exclusive is not supported; the clients of a queue share it"},
    {"activemq.noLocal", "false", "activemq.noLocal is not supported; the page must skip its own messages"},
    {"no-local", "false", "no-local is not supported; the page must skip its own messages"},
    {"browser", "false", "a client cannot be a queue browser"},
    {"transformation", "", "transformation is not supported; maps and objects arrive as JSON without it"},
};

static cgw_status check_supported(const cgw_stomp_frame *frame, bool is_queue)
{
    for (size_t i = 0; i < CGW_COUNT(unsupported); i++) {
        const char *value = cgw_stomp_header(frame, unsupported[i].header);
        if (value && *value && strcasecmp(value, unsupported[i].harmless) != 0 &&
            !(is_queue && unsupported[i].suits_queues))
            return (cgw_status){400, unsupported[i].reason};
    }
    return CGW_OK;
}

/* Artemis counts its window in bytes, of which only 0, for one message at a time, has a meaning here. */
static cgw_status read_prefetch(const cgw_stomp_frame *frame, uint32_t *prefetch)
{
    const char *value = cgw_stomp_header(frame, "prefetch-count");
    if (!value || cgw_stomp_header_is(frame, "prefetch-count", "0"))
        value = cgw_stomp_header(frame, "activemq.prefetchSize");
    if (!value && cgw_stomp_header_is(frame, "consumer-window-size", "0"))
        value = "1";
    size_t count = 0;
    if (value && !cgw_stomp_number(cgw_text_of(value), &count))
        return (cgw_status){400, "a prefetch must be a whole number"};
    *prefetch = value ? (uint32_t)MIN(MAX(count, 1), UINT32_MAX) : 0;
    return CGW_OK;
}

/* In 1.0 a subscription needs no id, and is then known by its destination. */
static const char *id_of(const cgw_stomp_call *call)
{
    const char *id = cgw_stomp_header(&call->frame, "id");
    return id || call->client->version != CGW_STOMP_1_0 ? id : cgw_stomp_header(&call->frame, "destination");
}

/* A SUBSCRIBE, as far as it has been read. */
typedef struct {
    const char *id, *destination;
    cgw_stomp_ack_mode ack;
    uint32_t prefetch;
    cgw_stomp_target target;
    bool is_queue;
} request;

static cgw_status read_headers(const cgw_stomp_call *call, request *out)
{
    static const char *const modes[] = {"auto", "client", "client-individual"};
    out->id = id_of(call);
    out->destination = cgw_stomp_header(&call->frame, "destination");
    if (!out->id || !out->destination)
        return (cgw_status){400, "a SUBSCRIBE needs an id and a destination"};
    if (out->id != out->destination && strlen(out->id) > ID_MAX)
        return (cgw_status){400, "the id is over 255 bytes"};
    if (strlen(out->destination) > CGW_CHANNEL_MAX)
        return (cgw_status){400, "the destination is over 1024 bytes"};
    /* The core no longer counts one that it has revoked. */
    int64_t most = cgw_stomp_config(call->client)->limits.subscriptions;
    if (most && call->client->subscriptions.count >= most)
        return (cgw_status){429, "over limits.subscriptions"};
    if (cgw_stomp_by_id(&call->client->subscriptions, out->id))
        return (cgw_status){400, "another subscription has this id"};
    const char *mode = cgw_stomp_header(&call->frame, "ack");
    while (mode && strcmp(mode, modes[out->ack]) != 0)
        if (++out->ack == CGW_COUNT(modes))
            return (cgw_status){400, "ack must be auto or client or client-individual"};
    return read_prefetch(&call->frame, &out->prefetch);
}

/* To the core, a place for replies is a subscription to which nothing flows, so that it counts in the limits.
 */
static cgw_status find_target(const cgw_stomp_call *call, request *out)
{
    cgw_stomp_client *client = call->client;
    cgw_stomp_asker asker = {cgw_stomp_config(client), cgw_session_identity(client->ref.session),
                             &call->frame, out->ack != CGW_STOMP_ACK_AUTO};
    cgw_status status = CGW_OK;
    if (cgw_stomp_is_temporary(out->destination))
        cgw_buf_add(&out->target.names, (cgw_text){CGW_NOTICE_CHANNEL, sizeof CGW_NOTICE_CHANNEL});
    else
        status = cgw_stomp_resolve(&asker, &out->target);
    const cgw_route *route = out->target.route;
    out->is_queue = route && route->kind == CGW_ROUTE_QUEUE && !route->reply.enabled;
    cgw_status supported = check_supported(&call->frame, out->is_queue);
    if (supported.code)
        return supported;
    return route && route->manual_confirm && !asker.acks ? CGW_STOMP_NEEDS_ACKS : status;
}

static void subscribed(cgw_stomp_call *call, const cgw_result *result)
{
    cgw_stomp_client *client = call->client;
    cgw_stomp_subscription *subscription = cgw_stomp_by_id(&client->subscriptions, id_of(call));
    subscription->is_starting = false;
    if (result->status.code)
        return;
    subscription->is_unrecovered = result->had_position && !result->recovered;
    if (result->cursors.len)
        cgw_stomp_write_header(&call->answer, client->version, "cursor", result->cursors);
    if (result->had_position)
        cgw_buf_printf(&call->answer, "recovered:%s\n", result->recovered ? "true" : "false");
    cgw_session_wake(client->ref.session);
}

static void start(cgw_stomp_call *call, cgw_stomp_subscription *subscription, const request *wanted)
{
    cgw_stomp_client *client = call->client;
    subscription->ack = wanted->ack;
    subscription->spelling = wanted->target.spelling;
    subscription->is_queue = wanted->is_queue;
    subscription->is_starting = true;
    bool acks = wanted->ack != CGW_STOMP_ACK_AUTO;
    client->acks_topics |= acks && !wanted->is_queue;

    cgw_text position = cgw_text_of(cgw_stomp_header(&call->frame, "replay"));
    bool tells_of_gap = position.len && cgw_stomp_by_destination(&client->subscriptions, CGW_NOTICE_CHANNEL);
    call->finish = subscribed;
    cgw_subscribe *subscribe = cgw_subscribe_new(client->ref.session, &call->completion, tells_of_gap);
    cgw_subscribe_set_terms(subscribe, (cgw_terms){subscription->tag, wanted->prefetch, acks});
    if (cgw_stomp_header_is(&call->frame, "presence", "true"))
        cgw_subscribe_watch_presence(subscribe);
    for (const char *name = subscription->names; *name; name = cgw_stomp_next(name)) {
        cgw_subscribe_add(subscribe, name);
        if (position.len)
            cgw_subscribe_from(subscribe, name, position);
    }
    cgw_subscribe_run(subscribe);
}

void cgw_stomp_subscribe(cgw_stomp_call *call)
{
    if (call->client->has_hung_up) { /* nobody would read it */
        cgw_complete(&call->completion, CGW_OK);
        return;
    }
    request wanted = {0};
    cgw_status status = read_headers(call, &wanted);
    if (!status.code)
        status = find_target(call, &wanted);
    cgw_stomp_subscription *subscription =
        status.code ? NULL
                    : cgw_stomp_subscriptions_add(&call->client->subscriptions, wanted.id, wanted.destination,
                                                  cgw_buf_text(&wanted.target.names));
    cgw_buf_free(&wanted.target.names);
    if (subscription)
        start(call, subscription, &wanted);
    else
        cgw_stomp_call_refuse(call, "subscribe",
                              status.code ? status
                                          : (cgw_status){429, "this connection has subscribed too often"});
}

/* An unknown id is no error: stomp.js lets a page end a subscription of an earlier connection. */
void cgw_stomp_unsubscribe(cgw_stomp_call *call)
{
    cgw_stomp_client *client = call->client;
    const char *id = id_of(call);
    if (!id) {
        cgw_complete(&call->completion, (cgw_status){400, "an UNSUBSCRIBE needs an id"});
        return;
    }
    cgw_stomp_subscription *subscription = cgw_stomp_header(&call->frame, "id")
                                               ? cgw_stomp_by_id(&client->subscriptions, id)
                                               : cgw_stomp_by_destination(&client->subscriptions, id);
    if (subscription) {
        client->gave_back |= subscription->unacked_count > 0;
        for (const char *name = subscription->names; *name; name = cgw_stomp_next(name))
            cgw_unsubscribe_tagged(client->ref.session, name, subscription->tag);
        cgw_stomp_subscriptions_remove(&client->subscriptions, subscription);
    }
    cgw_complete(&call->completion, CGW_OK);
}
