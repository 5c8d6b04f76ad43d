#include "core/forward.h"

#include "base/hash.h"
#include "core/reply.h"
#include "core/resend.h"

/* The first request, and its resends. */
enum { WAITERS_MAX = 4 };

#define OUTCOME_UNKNOWN ((cgw_refusal){504, "the broker did not say whether it took the message"})

typedef struct cgw_publisher {
    cgw_resends resends;
    int64_t bytes; /* of its publishes that are not over */
} cgw_publisher;

typedef struct {
    uint64_t ticket, digest;
    char client_id[CGW_CLIENT_ID_LEN + 1];
    char *channel, *id; /* raw JSON, to echo */
    int64_t bytes;
    bool awaits_answers;
    cgw_route_stats *stats;        /* NULL for a settlement */
    uint64_t waiters[WAITERS_MAX]; /* tickets of exchanges, until they have the outcome */
    size_t waiter_count;
} flight;

static cgw_session *session_of(cgw_hub *hub, const flight *publish)
{
    cgw_session *session = cgw_session_find(hub, cgw_text_of(publish->client_id));
    return session && session->publisher ? session : NULL;
}

static void free_flight(flight *publish)
{
    free(publish->channel);
    free(publish->id);
    free(publish);
}

static void land(cgw_hub *hub, flight *publish)
{
    cgw_session *session = session_of(hub, publish);
    if (session)
        session->publisher->bytes -= publish->bytes;
    hub->publishing_bytes -= publish->bytes;
    cgw_map_remove(&hub->publishes, CGW_KEY(publish->ticket));
    free_flight(publish);
}

static void add_waiter(flight *publish, cgw_exchange *exchange)
{
    publish->waiters[publish->waiter_count++] = cgw_exchange_ticket(exchange);
    exchange->outcomes_due++;
}

static void answer_resend(cgw_exchange *exchange, const cgw_envelope *request, const cgw_sent *sent)
{
    flight *publish = cgw_map_get(&exchange->hub->publishes, CGW_KEY(sent->ticket));
    if (publish && publish->waiter_count < WAITERS_MAX)
        add_waiter(publish, exchange);
    else
        cgw_reply_plain(exchange->hub, &exchange->replies, request,
                        publish || sent->unknown ? OUTCOME_UNKNOWN : CGW_GRANTED);
}

static uint64_t digest_of(const cgw_envelope *request, const char *channel)
{
    uint64_t parts[] = {cgw_hash(request->id), cgw_hash(cgw_text_of(channel)), cgw_hash(request->data)};
    return request->id.at ? cgw_hash(CGW_KEY(parts)) : 0;
}

static char *compacted(cgw_text value)
{
    cgw_buf out = {0};
    if (!value.at)
        return NULL;
    cgw_json_compact(&out, value);
    return cgw_buf_take(&out);
}

static cgw_letter *letter_for(const cgw_session *session, const cgw_envelope *request, const cgw_route *route)
{
    cgw_letter *letter = cgw_hub_letter(session->hub, CGW_LETTER_PUBLISH, ++session->hub->last_id);
    cgw_text headers = cgw_json_member(request->ext, "headers");
    letter->publish.route = route->id;
    letter->publish.data = compacted(request->data);
    letter->publish.headers = cgw_json_is_object(headers) ? compacted(headers) : NULL;
    letter->publish.user = session->identity ? cgw_strdup(session->identity->user) : NULL;
    letter->publish.reply_id = route->reply.enabled ? compacted(request->id) : NULL;
    letter->publish.binary = cgw_json_member(request->ext, "binary").at != NULL;
    return letter;
}

/* One publish always fits. */
static bool has_room(const cgw_session *session, int64_t bytes)
{
    const cgw_hub *hub = session->hub;
    int64_t own = session->publisher->bytes;
    int64_t all = hub->publishing_bytes;
    return (!own || own + bytes <= hub->config->limits.queue_size) &&
           (!all || all + bytes <= hub->config->limits.total_queued / hub->post->worker_count);
}

void cgw_forward(cgw_exchange *exchange, cgw_session *session, const cgw_envelope *request,
                 const cgw_route *route, const char *channel, const char *address)
{
    cgw_hub *hub = session->hub;
    if (!session->publisher)
        session->publisher = CGW_NEW(cgw_publisher);
    cgw_resends *resends = &session->publisher->resends;
    uint64_t digest = address ? digest_of(request, channel) : 0;
    const cgw_sent *sent = digest ? cgw_resends_find(resends, digest, cgw_hub_now(hub)->ms) : NULL;
    if (sent) {
        answer_resend(exchange, request, sent);
        return;
    }
    int64_t bytes = (int64_t)(sizeof(flight) + exchange->message.len);
    if (!has_room(session, bytes)) {
        cgw_reply_plain(hub, &exchange->replies, request,
                        (cgw_refusal){429, "too much is waiting for the broker"});
        return;
    }

    cgw_letter *letter = letter_for(session, request, route);
    letter->publish.channel = cgw_strdup(channel);
    letter->publish.address = cgw_strdup(address);
    flight *publish = CGW_NEW(flight);
    *publish = (flight){.ticket = letter->id,
                        .digest = digest,
                        .channel = cgw_text_dup(request->channel),
                        .id = cgw_text_dup(request->id),
                        .bytes = bytes,
                        .awaits_answers = route->reply.enabled,
                        .stats = hub->route_stats[route->index]};
    memcpy(publish->client_id, session->id, sizeof session->id);
    add_waiter(publish, exchange);
    cgw_map_put(&hub->publishes, CGW_KEY(publish->ticket), publish);
    session->publisher->bytes += bytes;
    hub->publishing_bytes += bytes;
    if (digest)
        cgw_resends_add(resends, (cgw_sent){digest, cgw_hub_now(hub)->ms, publish->ticket, false});
    cgw_mailbox_post(hub->post->router, letter);
}

uint64_t cgw_forward_await_outcome(cgw_exchange *exchange, const cgw_envelope *request)
{
    flight *settlement = CGW_NEW(flight);
    *settlement = (flight){.ticket = ++exchange->hub->last_id,
                           .channel = cgw_text_dup(request->channel),
                           .id = cgw_text_dup(request->id)};
    add_waiter(settlement, exchange);
    cgw_map_put(&exchange->hub->publishes, CGW_KEY(settlement->ticket), settlement);
    return settlement->ticket;
}

static void add_reply(cgw_hub *hub, cgw_output *output, const flight *publish, cgw_refusal refusal)
{
    cgw_envelope request = {.channel = cgw_text_of(publish->channel), .id = cgw_text_of(publish->id)};
    cgw_reply_plain(hub, output, &request, refusal);
}

/* What the broker surely did not take may be sent again. */
static void remember_outcome(cgw_hub *hub, const flight *publish, cgw_refusal outcome)
{
    cgw_session *session = session_of(hub, publish);
    cgw_sent *sent =
        session ? cgw_resends_find(&session->publisher->resends, publish->digest, cgw_hub_now(hub)->ms)
                : NULL;
    if (!sent)
        return;
    sent->ticket = 0;
    sent->unknown = outcome.code == 504;
    if (outcome.code && !sent->unknown)
        sent->digest = 0;
}

static void conclude(cgw_hub *hub, flight *publish, cgw_refusal outcome)
{
    if (publish->stats)
        cgw_count(outcome.code ? &publish->stats->publish_failures : &publish->stats->publishes, 1);
    remember_outcome(hub, publish, outcome);
    for (size_t i = 0; i < publish->waiter_count; i++) {
        cgw_exchange *exchange = cgw_exchange_find(hub, publish->waiters[i]);
        if (!exchange)
            continue;
        add_reply(hub, &exchange->replies, publish, outcome);
        /* One that still has a message to run is waiting for something else. */
        if (--exchange->outcomes_due == 0 && !exchange->message.at)
            cgw_exchange_resume(exchange);
    }
    publish->waiter_count = 0;
}

void cgw_forward_read_outcome(cgw_hub *hub, const cgw_letter *letter)
{
    flight *publish = cgw_map_get(&hub->publishes, CGW_KEY(letter->id));
    if (!publish)
        return;
    if (publish->waiter_count)
        conclude(hub, publish, letter->outcome);
    if (letter->outcome.code || !publish->awaits_answers)
        land(hub, publish);
}

void cgw_publishes_give_up(cgw_hub *hub)
{
    CGW_MAP_EACH (flight, publish, &hub->publishes)
        if (publish->waiter_count)
            conclude(hub, publish, OUTCOME_UNKNOWN);
}

/* The publish has had its reply, so a time-out travels as a delivery does. */
static cgw_message *failure_message(cgw_hub *hub, const flight *publish, cgw_refusal refusal)
{
    cgw_output array = {0};
    add_reply(hub, &array, publish, refusal);
    cgw_text element = {array.text.at + 1, array.text.len - 1};
    cgw_message *message = cgw_message_restore(&(cgw_message){.channel = "", .json = element});
    cgw_output_free(&array);
    return message;
}

void cgw_forward_read_answer(cgw_hub *hub, const cgw_letter *letter)
{
    flight *publish = cgw_map_get(&hub->publishes, CGW_KEY(letter->id));
    if (!publish)
        return;
    cgw_session *session = session_of(hub, publish);
    if (session && letter->answer.message) {
        cgw_outbox_add_own(session, cgw_message_hold(letter->answer.message));
        cgw_count(&publish->stats->deliveries, 1);
    } else if (session && letter->answer.refusal.code) {
        cgw_outbox_add_own(session, failure_message(hub, publish, letter->answer.refusal));
    }
    if (letter->answer.last || !letter->answer.message)
        land(hub, publish);
}

bool cgw_publisher_is_waiting(const cgw_session *session)
{
    return session->publisher && session->publisher->bytes;
}

void cgw_publisher_free(cgw_session *session)
{
    if (session->publisher)
        cgw_resends_free(&session->publisher->resends);
    free(session->publisher);
    session->publisher = NULL;
}

void cgw_publishes_free(cgw_hub *hub)
{
    CGW_MAP_EACH (flight, publish, &hub->publishes)
        free_flight(publish);
    cgw_map_free(&hub->publishes);
}
