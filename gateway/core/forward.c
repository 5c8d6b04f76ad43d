#include "core/forward.h"

#include "base/hash.h"
#include "base/json.h"
#include "core/audit.h"
#include "core/operation.h"
#include "core/outbox.h"
#include "core/quota.h"
#include "core/revocations.h"

/* The first publish, and its resends. */
enum { WAITERS_MAX = 4 };

typedef struct {
    uint64_t ticket, digest;
    char session[CGW_SESSION_ID_LEN + 1]; /* empty without one */
    uint64_t caller; /* without a session: the ticket of the operation that waits for the first reply */
    cgw_identity *identity; /* that caller's, or NULL */
    char *channel, *id;     /* on a reply route, to say which request got no answer; else NULL */
    int64_t bytes;
    cgw_share *share; /* where those count without a session; else NULL */
    cgw_route_stats *stats;
    uint64_t waiters[WAITERS_MAX]; /* tickets of operations, until they have the outcome */
    size_t waiter_count;
} in_flight;

static cgw_session *session_of(cgw_session_manager *manager, const in_flight *publish)
{
    cgw_session *session = cgw_map_get(&manager->sessions, cgw_text_of(publish->session));
    return session && !session->ended ? session : NULL;
}

static void free_publish(cgw_session_manager *manager, in_flight *publish)
{
    if (publish->share)
        cgw_count(&publish->share->publishing_bytes, -publish->bytes);
    cgw_share_unref(manager->ipc->shares, publish->share, manager->now->ms);
    cgw_identity_unref(publish->identity);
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
    free_publish(manager, publish);
}

static void add_waiter(cgw_session_manager *manager, in_flight *publish, cgw_completion *completion)
{
    publish->waiters[publish->waiter_count++] = cgw_operation_await_outcome(manager, completion);
}

static void let_next_begin(cgw_completion *completion)
{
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
static bool has_room(const cgw_session_manager *manager, int64_t own, int64_t bytes)
{
    int64_t all = manager->publishing_bytes;
    return (!own || own + bytes <= manager->config->limits.queue_size) &&
           (!all || all + bytes <= manager->config->limits.total_queued / manager->ipc->worker_count);
}

static void answer_resend(cgw_session_manager *manager, const cgw_sent *sent, cgw_completion *completion)
{
    in_flight *first = cgw_map_get(&manager->publishes, CGW_KEY(sent->ticket));
    if (!first || first->waiter_count == WAITERS_MAX) {
        cgw_complete(completion, first || sent->unknown ? CGW_OUTCOME_UNKNOWN : CGW_OK);
        return;
    }
    add_waiter(manager, first, completion);
    let_next_begin(completion);
}

void cgw_forward(const cgw_allowed_publish *allowed, cgw_completion *completion)
{
    cgw_session_manager *manager = allowed->manager;
    cgw_session *session = allowed->session;
    const cgw_route *route = allowed->route;
    const cgw_publication *publication = allowed->publication;
    uint64_t digest = session && allowed->address && !allowed->key.is_given ? digest_of(publication) : 0;
    const cgw_sent *sent = digest ? cgw_resends_find(&session->resends, digest, manager->now->ms) : NULL;
    if (sent) {
        answer_resend(manager, sent, completion);
        return;
    }
    int64_t bytes = (int64_t)(sizeof(in_flight) + sizeof(cgw_operation) + strlen(publication->channel) +
                              publication->data.len + publication->headers.len + publication->id.len +
                              publication->original.len);
    cgw_share *share = session ? NULL : cgw_quota_share_of(manager, allowed->identity, allowed->from);
    if (!has_room(manager, session ? session->publishing_bytes : share->publishing_bytes, bytes)) {
        cgw_share_unref(manager->ipc->shares, share, manager->now->ms);
        cgw_refusal refusal = {"publish",     {429, "too much is waiting for the broker"},
                               session,       allowed->identity,
                               allowed->from, publication->channel};
        cgw_complete(completion, cgw_audit_refusal(manager, &refusal));
        return;
    }

    cgw_publish_request request = {
        .route = route->id,
        .channel = cgw_strdup(publication->channel),
        .address = cgw_strdup(allowed->address),
        .data = compacted(publication->data),
        .headers = cgw_json_is_object(publication->headers) ? compacted(publication->headers) : NULL,
        .user = allowed->identity ? cgw_strdup(allowed->identity->user) : NULL,
        .web_feed = cgw_strdup(allowed->web_feed),
        .reply_id = route->reply.enabled ? compacted(publication->id) : NULL,
        .original = {cgw_text_dup(publication->original), publication->original.len},
        .binary = publication->binary,
        .awaits_replies = route->reply.enabled,
        .key = allowed->key};
    in_flight *publish = CGW_NEW(in_flight);
    *publish = (in_flight){.ticket = ++manager->last_id,
                           .digest = digest,
                           .channel = route->reply.enabled ? cgw_strdup(publication->channel) : NULL,
                           .id = cgw_strdup(request.reply_id),
                           .bytes = bytes,
                           .share = share,
                           .stats = manager->route_stats[route->index]};
    cgw_map_put(&manager->publishes, CGW_KEY(publish->ticket), publish);
    if (session) {
        memcpy(publish->session, session->id, sizeof session->id);
        session->publishing_bytes += bytes;
    } else {
        publish->identity = cgw_identity_ref(allowed->identity);
        cgw_count(&share->publishing_bytes, bytes);
    }
    manager->publishing_bytes += bytes;
    if (digest)
        cgw_resends_add(&session->resends, (cgw_sent){digest, manager->now->ms, publish->ticket, false});
    CGW_ASK_ROUTER(manager, CGW_EVENT_PUBLISH, publish->ticket, .publish = request);
    add_waiter(manager, publish, completion);
    /* On a local route without a history, a later publish with no key would skip the router and overtake. */
    if (allowed->address || route->has_history)
        let_next_begin(completion);
}

static void conclude(cgw_session_manager *manager, in_flight *publish, cgw_status outcome)
{
    if (!outcome.code && publish->channel && !publish->session[0])
        publish->caller = publish->waiters[--publish->waiter_count];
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

void cgw_forward_read_outcome(cgw_session_manager *manager, const cgw_router_event *event)
{
    in_flight *publish = cgw_map_get(&manager->publishes, CGW_KEY(event->id));
    if (!publish) { /* that of a settlement */
        cgw_operation_answer(manager, event->id, event->status, NULL);
        return;
    }
    if (publish->waiter_count && !event->is_repeat)
        cgw_count(event->status.code ? &publish->stats->publish_failures : &publish->stats->publishes, 1);
    if (publish->waiter_count)
        conclude(manager, publish, event->status);
    if (event->status.code || !publish->channel)
        forget(manager, publish);
}

void cgw_forwards_give_up(cgw_session_manager *manager)
{
    CGW_MAP_EACH (in_flight, publish, &manager->publishes) {
        cgw_operation_answer(manager, publish->caller, CGW_NO_REPLY, NULL);
        if (!publish->waiter_count)
            continue;
        cgw_count(&publish->stats->publish_failures, 1);
        conclude(manager, publish, CGW_OUTCOME_UNKNOWN);
    }
}

void cgw_forward_read_reply(cgw_session_manager *manager, const cgw_router_event *event)
{
    in_flight *publish = cgw_map_get(&manager->publishes, CGW_KEY(event->id));
    if (!publish)
        return;
    cgw_session *session = session_of(manager, publish);
    cgw_operation *caller = cgw_map_get(&manager->operations, CGW_KEY(publish->caller));
    publish->caller = 0;
    if (caller && cgw_revocations_refuse(manager, publish->identity)) {
        cgw_operation_answer(manager, caller->ticket, CGW_TOKEN_REVOKED, NULL);
    } else if (caller) {
        caller->reply = event->message ? cgw_message_ref(event->message) : NULL;
        cgw_count(&publish->stats->deliveries, caller->reply != NULL);
        if (caller->reply)
            cgw_count_sent(publish->stats, manager->worker);
        cgw_operation_answer(manager, caller->ticket, event->status, NULL);
    } else if (session && event->message) {
        cgw_outbox_add_own(session, cgw_message_ref(event->message), publish->stats);
        cgw_count(&publish->stats->deliveries, 1);
    } else if (session && event->status.code) {
        /* The publish is complete, so a time-out travels as a delivery does. */
        cgw_draft failure = {publish->channel, .reply_id = cgw_text_of(publish->id),
                             .failure = event->status};
        cgw_outbox_add_own(session, cgw_message_new(&failure), NULL);
    }
    if (event->last || !event->message)
        forget(manager, publish);
}

void cgw_forwards_free(cgw_session_manager *manager)
{
    CGW_MAP_EACH (in_flight, publish, &manager->publishes)
        free_publish(manager, publish);
    cgw_map_free(&manager->publishes);
}
