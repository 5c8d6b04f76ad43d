#include "core/publish.h"

#include "base/hash.h"
#include "base/json.h"
#include "core/fan_out.h"
#include "core/operation.h"
#include "core/outbox.h"
#include "core/permit.h"
#include "core/quota.h"

/* The first publish, and its resends. */
enum { WAITERS_MAX = 4 };

/* A publish on its way through the router, until the broker's outcome and, on a reply route, the last answer.
 * The router keeps the order of a worker's publishes. */
typedef struct {
    uint64_t ticket, digest;
    char session[CGW_SESSION_ID_LEN + 1];
    char *channel, *id; /* on a reply route, to say which request got no answer; else NULL */
    int64_t bytes;
    cgw_route_stats *stats;
    uint64_t waiters[WAITERS_MAX]; /* tickets of operations, until they have the outcome */
    size_t waiter_count;
} in_flight;

static cgw_session *session_of(cgw_session_manager *manager, const in_flight *publish)
{
    cgw_session *session = cgw_map_get(&manager->sessions, cgw_text_of(publish->session));
    return session && !session->ended ? session : NULL;
}

static void free_publish(in_flight *publish)
{
    free(publish->channel);
    free(publish->id);
    free(publish);
}

static void forget(cgw_session_manager *manager, in_flight *publish)
{
    cgw_session *session = session_of(manager, publish);
    if (session)
        session->publishing_bytes -= publish->bytes;
    manager->publishing_bytes -= publish->bytes;
    cgw_map_remove(&manager->publishes, CGW_KEY(publish->ticket));
    free_publish(publish);
}

static void add_waiter(cgw_session_manager *manager, in_flight *publish, cgw_completion *completion)
{
    publish->waiters[publish->waiter_count++] = cgw_operation_await_outcome(manager, completion);
    if (completion->forwarded)
        completion->forwarded(completion);
}

static uint64_t digest_of(const cgw_publication *publication)
{
    uint64_t parts[] = {cgw_hash(publication->id), cgw_hash(cgw_text_of(publication->channel)),
                        cgw_hash(publication->data)};
    return publication->id.at ? cgw_hash(CGW_KEY(parts)) : 0;
}

static char *compacted(cgw_text value)
{
    cgw_buf out = {0};
    if (!value.at)
        return NULL;
    cgw_json_compact(&out, value);
    return cgw_buf_take(&out);
}

/* One publish always fits. */
static bool has_room(const cgw_session *session, int64_t bytes)
{
    const cgw_session_manager *manager = session->manager;
    int64_t own = session->publishing_bytes;
    int64_t all = manager->publishing_bytes;
    return (!own || own + bytes <= manager->config->limits.queue_size) &&
           (!all || all + bytes <= manager->config->limits.total_queued / manager->ipc->worker_count);
}

/* `address` is NULL on a local route. */
static void forward(cgw_session *session, const cgw_route *route, const char *address,
                    const cgw_publication *publication, cgw_completion *completion)
{
    cgw_session_manager *manager = session->manager;
    uint64_t digest = address ? digest_of(publication) : 0;
    const cgw_sent *sent = digest ? cgw_resends_find(&session->resends, digest, manager->now->ms) : NULL;
    if (sent) {
        in_flight *first = cgw_map_get(&manager->publishes, CGW_KEY(sent->ticket));
        if (first && first->waiter_count < WAITERS_MAX)
            add_waiter(manager, first, completion);
        else
            cgw_complete(completion, first || sent->unknown ? CGW_OUTCOME_UNKNOWN : CGW_OK);
        return;
    }
    int64_t bytes = (int64_t)(sizeof(in_flight) + sizeof(cgw_operation) + strlen(publication->channel) +
                              publication->data.len + publication->headers.len + publication->id.len);
    if (!has_room(session, bytes)) {
        cgw_complete(completion, (cgw_status){429, "too much is waiting for the broker"});
        return;
    }

    cgw_publish_request request = {
        .route = route->id,
        .channel = cgw_strdup(publication->channel),
        .address = cgw_strdup(address),
        .data = compacted(publication->data),
        .headers = cgw_json_is_object(publication->headers) ? compacted(publication->headers) : NULL,
        .user = session->identity ? cgw_strdup(session->identity->user) : NULL,
        .reply_id = route->reply.enabled ? compacted(publication->id) : NULL,
        .binary = publication->binary};
    in_flight *publish = CGW_NEW(in_flight);
    *publish = (in_flight){.ticket = ++manager->last_id,
                           .digest = digest,
                           .channel = route->reply.enabled ? cgw_strdup(publication->channel) : NULL,
                           .id = cgw_strdup(request.reply_id),
                           .bytes = bytes,
                           .stats = manager->route_stats[route->index]};
    memcpy(publish->session, session->id, sizeof session->id);
    cgw_map_put(&manager->publishes, CGW_KEY(publish->ticket), publish);
    session->publishing_bytes += bytes;
    manager->publishing_bytes += bytes;
    if (digest)
        cgw_resends_add(&session->resends, (cgw_sent){digest, manager->now->ms, publish->ticket, false});
    CGW_ASK_ROUTER(manager, CGW_EVENT_PUBLISH, publish->ticket, .publish = request);
    add_waiter(manager, publish, completion);
}

/* It is refused whole rather than skip a worker that is behind. */
static cgw_status broadcast(cgw_session_manager *manager, const cgw_route *route,
                            const cgw_publication *publication)
{
    cgw_ipc *ipc = manager->ipc;
    for (unsigned worker = 0; worker < ipc->worker_count; worker++)
        if (worker != manager->worker && !cgw_ipc_has_room(ipc, worker))
            return (cgw_status){503, "the gateway is overloaded"};
    CGW_AUTO_FREE char *data = compacted(publication->data);
    cgw_message *message =
        cgw_message_new(&(cgw_draft){publication->channel, cgw_text_of(data), .binary = publication->binary,
                                     .received_us = manager->now->us});
    for (unsigned worker = 0; worker < ipc->worker_count; worker++)
        if (worker != manager->worker)
            cgw_ipc_post_weighed(ipc, worker,
                                 CGW_NEW_WORKER_EVENT(CGW_EVENT_BROADCAST, .id = route->id,
                                                      .message = cgw_message_ref(message)),
                                 sizeof *message + message->size);
    cgw_fan_out_local(manager, route->id, message);
    cgw_message_unref(message);
    return CGW_OK;
}

static void send_allowed(cgw_session *session, const cgw_route *route, const cgw_target *target,
                         const cgw_publication *publication, cgw_completion *completion)
{
    /* What one client sends to /service never reaches another. */
    bool is_service = cgw_channel_is_service(publication->channel);
    bool is_local = route->kind == CGW_ROUTE_LOCAL;
    if (!is_local || (route->has_history && !is_service)) {
        forward(session, route, is_local ? NULL : target->address, publication, completion);
        return;
    }
    cgw_status status = is_service ? CGW_OK : broadcast(session->manager, route, publication);
    cgw_route_stats *stats = session->manager->route_stats[route->index];
    cgw_count(status.code ? &stats->publish_failures : &stats->publishes, 1);
    cgw_complete(completion, status);
}

/* Applies the route's rule and expands its address. On success, `asks` says if the webhook must agree. */
static cgw_status permit(const cgw_session *session, const cgw_route *route, const char *channel,
                         cgw_target *target, bool *asks)
{
    cgw_decision decision = cgw_rules_decide(&route->publish, route, channel, session->identity);
    *asks = decision == CGW_ASK_WEBHOOK;
    if (decision == CGW_DENY || decision == CGW_NEEDS_TOKEN)
        return cgw_status_of_decision(decision);
    cgw_map_result mapped = cgw_identity_target(session->identity, route->mapping, channel, target);
    return cgw_status_of_mapping(mapped, session->identity);
}

typedef struct {
    cgw_operation operation;
    cgw_publication publication;
    char channel[];
} webhook_wait;

/* A reload or a new token may have come meanwhile, so the route is permitted as it is now. */
static void read_webhook_answer(cgw_operation *operation)
{
    cgw_session *session = operation->session;
    cgw_completion *completion = operation->completion;
    cgw_publication publication = ((webhook_wait *)operation)->publication;
    CGW_AUTO_FREE char *channel = cgw_strdup(publication.channel);
    publication.channel = channel;
    cgw_status answer = operation->answer;
    cgw_operation_free(operation);

    const cgw_route *route = cgw_config_route_of(session->manager->config, channel);
    cgw_target target;
    bool asks = false;
    cgw_status status = route ? permit(session, route, channel, &target, &asks) : CGW_NO_ROUTE;
    if (status.code || (asks && answer.code))
        cgw_complete(completion, status.code ? status : answer);
    else
        send_allowed(session, route, &target, &publication, completion);
}

static void ask_webhook(cgw_session *session, const cgw_publication *publication, cgw_completion *completion)
{
    size_t size = strlen(publication->channel) + 1;
    webhook_wait *self = cgw_operation_new(sizeof *self + size, session->manager, session, completion);
    self->operation.resume = read_webhook_answer;
    self->publication = *publication;
    self->publication.channel = memcpy(self->channel, publication->channel, size);
    cgw_operation_ask_webhook(&self->operation, true, self->channel);
}

static cgw_status check_limits(cgw_session *session, const cgw_publication *publication)
{
    const cgw_config *config = session->manager->config;
    if (!publication->data.at)
        return (cgw_status){400, "a publish needs data"};
    if ((int64_t)(publication->data.len + publication->headers.len) > config->limits.message_size)
        return (cgw_status){413, "over limits.message_size"};
    return cgw_quota_check_publish(session);
}

void cgw_publish(cgw_session *session, const cgw_publication *publication, cgw_completion *completion)
{
    const cgw_route *route = cgw_config_route_of(session->manager->config, publication->channel);
    cgw_target target;
    bool asks = false;
    cgw_status status = route ? check_limits(session, publication) : CGW_NO_ROUTE;
    if (route && !status.code)
        status = permit(session, route, publication->channel, &target, &asks);
    if (status.code)
        cgw_complete(completion, status);
    else if (asks)
        ask_webhook(session, publication, completion);
    else
        send_allowed(session, route, &target, publication, completion);
}

static void conclude(cgw_session_manager *manager, in_flight *publish, cgw_status outcome)
{
    cgw_count(outcome.code ? &publish->stats->publish_failures : &publish->stats->publishes, 1);
    for (size_t i = 0; i < publish->waiter_count; i++)
        cgw_operation_answer(manager, publish->waiters[i], outcome, NULL);
    publish->waiter_count = 0;

    cgw_session *session = session_of(manager, publish);
    cgw_sent *sent = session ? cgw_resends_find(&session->resends, publish->digest, manager->now->ms) : NULL;
    if (!sent)
        return;
    sent->ticket = 0;
    sent->unknown = outcome.code == 504;
    if (outcome.code && !sent->unknown) /* what the broker surely did not take may be sent again */
        sent->digest = 0;
}

void cgw_publish_read_outcome(cgw_session_manager *manager, const cgw_router_event *event)
{
    in_flight *publish = cgw_map_get(&manager->publishes, CGW_KEY(event->id));
    if (!publish) { /* that of a settlement */
        cgw_operation_answer(manager, event->id, event->status, NULL);
        return;
    }
    if (publish->waiter_count)
        conclude(manager, publish, event->status);
    if (event->status.code || !publish->channel)
        forget(manager, publish);
}

void cgw_publishes_give_up(cgw_session_manager *manager)
{
    CGW_MAP_EACH (in_flight, publish, &manager->publishes)
        if (publish->waiter_count)
            conclude(manager, publish, CGW_OUTCOME_UNKNOWN);
}

void cgw_publish_read_answer(cgw_session_manager *manager, const cgw_router_event *event)
{
    in_flight *publish = cgw_map_get(&manager->publishes, CGW_KEY(event->id));
    if (!publish)
        return;
    cgw_session *session = session_of(manager, publish);
    if (session && event->message) {
        cgw_outbox_add_own(session, cgw_message_ref(event->message));
        cgw_count(&publish->stats->deliveries, 1);
    } else if (session && event->status.code) {
        /* The publish is complete, so a time-out travels as a delivery does. */
        cgw_draft failure = {publish->channel, .reply_id = cgw_text_of(publish->id),
                             .failure = event->status};
        cgw_outbox_add_own(session, cgw_message_new(&failure));
    }
    if (event->last || !event->message)
        forget(manager, publish);
}

void cgw_publishes_free(cgw_session_manager *manager)
{
    CGW_MAP_EACH (in_flight, publish, &manager->publishes)
        free_publish(publish);
    cgw_map_free(&manager->publishes);
}
