#include "core/outbox.h"

#include "core/feed.h"
#include "core/plain.h"
#include "core/reply.h"

/* An output takes no further message once it has this many bytes. */
enum { OUTPUT_BYTES = 256 << 10 };

static size_t prefetched_bytes(const cgw_parcel *parcel)
{
    return parcel->delivery ? parcel->message->json.len : 0;
}

void cgw_outbox_add(cgw_session *session, cgw_parcel *parcel)
{
    cgw_outbox *outbox = &session->outbox;
    size_t bounded = cgw_outbox_bytes(outbox) - outbox->prefetched_bytes;
    if (!parcel->delivery && bounded > 0 &&
        bounded + parcel->message->json.len > (size_t)session->hub->config->limits.queue_size)
        outbox->overflowed = true;
    if (!outbox->overflowed) {
        cgw_queue_push(&outbox->waiting, (cgw_entry){parcel, 0});
        outbox->prefetched_bytes += prefetched_bytes(parcel);
    }
    cgw_session_wake(session);
}

void cgw_outbox_add_own(cgw_session *session, cgw_message *message)
{
    cgw_parcel *parcel = cgw_parcel_new(session->hub, message);
    cgw_message_release(message);
    cgw_outbox_add(session, parcel);
    cgw_parcel_release(parcel);
}

void cgw_outbox_notify(cgw_session *session, const char *event, const char *channel, const char *more)
{
    if (!session->plain && !cgw_map_get(&session->subscriptions, CGW_TEXT(CGW_NOTICE_CHANNEL)))
        return;
    /* A channel name needs no escaping. */
    char *data = cgw_format("{\"event\":\"%s\",\"channel\":\"%s\"%s}", event, channel, more);
    cgw_outbox_add_own(
        session, cgw_message_new(&(cgw_draft){.channel = CGW_NOTICE_CHANNEL, .data = cgw_text_of(data)}));
    free(data);
}

static void discard(cgw_outbox *outbox, cgw_parcel *parcel)
{
    outbox->prefetched_bytes -= prefetched_bytes(parcel);
    cgw_parcel_release(parcel);
}

static void complete(cgw_session *session, cgw_parcel *parcel)
{
    if (parcel->delivery && !parcel->message->by_hand)
        cgw_feed_settle(session->hub, parcel->feed, parcel->delivery, CGW_SETTLE_ACCEPT, 0);
    discard(&session->outbox, parcel);
}

static cgw_parcel *take_waiting(cgw_session *session)
{
    cgw_parcel *parcel = cgw_queue_shift(&session->outbox.waiting).parcel;
    cgw_feed *queue = parcel->delivery ? cgw_map_get(&session->hub->feeds, CGW_KEY(parcel->feed)) : NULL;
    if (queue)
        queue->sent_through = parcel->delivery;
    if (parcel->message->received_us && !parcel->replayed) {
        cgw_worker_stats *stats = session->hub->stats;
        int64_t latency_us = cgw_hub_now(session->hub)->us - parcel->message->received_us;
        size_t bucket = 0;
        while (bucket < CGW_LATENCY_BOUNDS && latency_us > cgw_latency_bounds_us[bucket])
            bucket++;
        cgw_count_own(&stats->latency[bucket], 1);
        cgw_count_own(&stats->latency_sum_us, latency_us > 0 ? latency_us : 0);
    }
    return parcel;
}

/* Whether the next delivery goes with a connect reply, rather than down a stream. */
static bool next_needs_connect(const cgw_session *session)
{
    return !cgw_queue_is_empty(&session->outbox.waiting) &&
           (session->acks || !session->stream ||
            cgw_queue_at(&session->outbox.waiting, 0).parcel->needs_confirming);
}

static bool next_may_be_pushed(const cgw_session *session)
{
    return !cgw_queue_is_empty(&session->outbox.waiting) && !next_needs_connect(session);
}

static void add_pushed(cgw_session *session, cgw_output *output, cgw_parcel *parcel)
{
    if (session->plain) {
        cgw_plain_add_event(session, output, parcel);
        return;
    }
    if (!output->text.len && session->stream->transport == CGW_TRANSPORT_EVENTSOURCE)
        cgw_buf_puts(&output->text, "data: [");
    else
        cgw_array_next(output);
    cgw_output_add_message(output, parcel->message, parcel->message->json.len);
}

void cgw_outbox_push(cgw_session *session)
{
    cgw_output *output = &session->hub->output;
    while (next_may_be_pushed(session) && !session->stream->busy && !session->outbox.in_transit) {
        while (next_may_be_pushed(session) && cgw_output_size(output) < OUTPUT_BYTES) {
            cgw_parcel *parcel = take_waiting(session);
            add_pushed(session, output, parcel);
            complete(session, parcel);
        }
        if (!session->plain)
            cgw_buf_puts(&output->text,
                         session->stream->transport == CGW_TRANSPORT_EVENTSOURCE ? "]\n\n" : "]");
        cgw_line_send(session->stream, output);
    }
}

bool cgw_outbox_wants_connect(const cgw_session *session)
{
    return !cgw_queue_is_empty(&session->outbox.unconfirmed) || next_needs_connect(session);
}

static void add_element(cgw_output *output, cgw_message *message)
{
    cgw_array_next(output);
    cgw_output_add_message(output, message, message->json.len);
}

void cgw_outbox_fill_batch(cgw_session *session, cgw_output *output)
{
    cgw_outbox *outbox = &session->outbox;
    outbox->batch++;
    for (uint32_t i = 0; i < outbox->unconfirmed.count; i++)
        add_element(output, cgw_queue_at(&outbox->unconfirmed, i).parcel->message);
    while (next_needs_connect(session) && cgw_output_size(output) < OUTPUT_BYTES) {
        cgw_parcel *parcel = take_waiting(session);
        add_element(output, parcel->message);
        outbox->in_transit |= !session->stream;
        if (session->acks || parcel->needs_confirming) {
            cgw_queue_push(&outbox->unconfirmed, (cgw_entry){parcel, outbox->batch});
            cgw_parcel_release(parcel);
        } else {
            complete(session, parcel);
        }
    }
}

void cgw_outbox_confirm(cgw_session *session, int64_t batch)
{
    cgw_queue *unconfirmed = &session->outbox.unconfirmed;
    while (!cgw_queue_is_empty(unconfirmed) && cgw_queue_at(unconfirmed, 0).batch <= batch)
        complete(session, cgw_queue_shift(unconfirmed).parcel);
}

/* Removes the parcels of `feed`, or with 0 releases all those of broker queues that can take them back. */
static void sift(cgw_session *session, cgw_queue *queue, uint64_t feed)
{
    for (uint32_t left = queue->count; left; left--) {
        cgw_entry entry = cgw_queue_shift(queue);
        cgw_parcel *parcel = entry.parcel;
        if (feed ? parcel->feed != feed : !parcel->needs_confirming) {
            cgw_queue_push(queue, entry);
            cgw_parcel_release(parcel);
            continue;
        }
        if (!feed)
            cgw_feed_settle(session->hub, parcel->feed, parcel->delivery, CGW_SETTLE_RELEASE, 0);
        discard(&session->outbox, parcel);
    }
}

void cgw_outbox_give_back(cgw_session *session)
{
    if (session->outbox.prefetched_bytes)
        sift(session, &session->outbox.waiting, 0);
}

void cgw_outbox_forget_feed(cgw_session *session, uint64_t feed)
{
    if (!session->outbox.prefetched_bytes)
        return;
    sift(session, &session->outbox.waiting, feed);
    sift(session, &session->outbox.unconfirmed, feed);
    cgw_session_wake(session);
}

void cgw_outbox_free(cgw_session *session)
{
    cgw_outbox *outbox = &session->outbox;
    while (!cgw_queue_is_empty(&outbox->waiting)) {
        cgw_parcel *parcel = cgw_queue_shift(&outbox->waiting).parcel;
        if (parcel->stats && !parcel->delivery)
            cgw_count(&parcel->stats->dropped[CGW_DROP_SESSION_ENDED], 1);
        cgw_parcel_release(parcel);
    }
    cgw_queue_free(&outbox->waiting);
    cgw_queue_free(&outbox->unconfirmed);
    *outbox = (cgw_outbox){0};
}
