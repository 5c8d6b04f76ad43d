#include "core/forward.h"

#include "base/hash.h"
#include "base/json.h"
#include "core/outbox.h"
#include "core/resend.h"

/* The first publish, and its resends. */
enum { WAITERS_MAX = 4 };

typedef struct cgw_own_publishes {
    cgw_resends resends;
    int64_t bytes; /* of its publishes that are not over */
} cgw_own_publishes;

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
    return session && session->publisher ? session : NULL;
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
        session->publisher->bytes -= publish->bytes;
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

static cgw_publish_request request_for(const cgw_session *session, const cgw_route *route,
                                       const char *address, const cgw_publication *publication)
{
    return (cgw_publish_request){
        .route = route->id,
        .channel = cgw_strdup(publication->channel),
        .address = cgw_strdup(address),
        .data = compacted(publication->data),
        .headers = cgw_json_is_object(publication->headers) ? compacted(publication->headers) : NULL,
        .user = session->identity ? cgw_strdup(session->identity->user) : NULL,
        .reply_id = route->reply.enabled ? compacted(publication->id) : NULL,
        .binary = publication->binary};
}

/* One publish always fits. */
static bool has_room(const cgw_session *session, int64_t bytes)
{
    const cgw_session_manager *manager = session->manager;
    int64_t own = session->publisher->bytes;
    int64_t all = manager->publishing_bytes;
    return (!own || own + bytes <= manager->config->limits.queue_size) &&
           (!all || all + bytes <= manager->config->limits.total_queued / manager->ipc->worker_count);
}

void cgw_forward(cgw_session *session, const cgw_route *route, const char *address,
                 const cgw_publication *publication, cgw_completion *completion)
{
    cgw_session_manager *manager = session->manager;
    if (!session->publisher)
        session->publisher = CGW_NEW(cgw_own_publishes);
    cgw_resends *resends = &session->publisher->resends;
    uint64_t digest = address ? digest_of(publication) : 0;
    const cgw_sent *sent = digest ? cgw_resends_find(resends, digest, manager->now->ms) : NULL;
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

    cgw_publish_request request = request_for(session, route, address, publication);
    in_flight *publish = CGW_NEW(in_flight);
    *publish = (in_flight){.ticket = ++manager->last_id,
                           .digest = digest,
                           .channel = route->reply.enabled ? cgw_strdup(publication->channel) : NULL,
                           .id = cgw_strdup(request.reply_id),
                           .bytes = bytes,
                           .stats = manager->route_stats[route->index]};
    memcpy(publish->session, session->id, sizeof session->id);
    cgw_map_put(&manager->publishes, CGW_KEY(publish->ticket), publish);
    session->publisher->bytes += bytes;
    manager->publishing_bytes += bytes;
    if (digest)
        cgw_resends_add(resends, (cgw_sent){digest, manager->now->ms, publish->ticket, false});
    CGW_ASK_ROUTER(manager, CGW_EVENT_PUBLISH, publish->ticket, .publish = request);
    add_waiter(manager, publish, completion);
}

/* What the broker surely did not take may be sent again. */
static void remember_outcome(cgw_session_manager *manager, const in_flight *publish, cgw_status outcome)
{
    cgw_session *session = session_of(manager, publish);
    cgw_sent *sent =
        session ? cgw_resends_find(&session->publisher->resends, publish->digest, manager->now->ms) : NULL;
    if (!sent)
        return;
    sent->ticket = 0;
    sent->unknown = outcome.code == 504;
    if (outcome.code && !sent->unknown)
        sent->digest = 0;
}

static void conclude(cgw_session_manager *manager, in_flight *publish, cgw_status outcome)
{
    cgw_count(outcome.code ? &publish->stats->publish_failures : &publish->stats->publishes, 1);
    remember_outcome(manager, publish, outcome);
    for (size_t i = 0; i < publish->waiter_count; i++)
        cgw_operation_answer(manager, publish->waiters[i], outcome, NULL);
    publish->waiter_count = 0;
}

void cgw_forward_read_outcome(cgw_session_manager *manager, const cgw_router_event *event)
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

void cgw_forward_read_answer(cgw_session_manager *manager, const cgw_router_event *event)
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

bool cgw_own_publishes_is_waiting(const cgw_session *session)
{
    return session->publisher && session->publisher->bytes;
}

void cgw_own_publishes_free(cgw_session *session)
{
    if (session->publisher)
        cgw_resends_free(&session->publisher->resends);
    free(session->publisher);
    session->publisher = NULL;
}

void cgw_publishes_free(cgw_session_manager *manager)
{
    CGW_MAP_EACH (in_flight, publish, &manager->publishes)
        free_publish(publish);
    cgw_map_free(&manager->publishes);
}
