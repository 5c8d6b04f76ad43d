#include "core/outbox.h"

#include "core/feed.h"

static size_t prefetched_bytes(const cgw_message_handle *ref)
{
    return ref->delivery ? ref->message->size : 0;
}

void cgw_outbox_add_tagged(cgw_session *session, cgw_message_handle *ref, uint32_t tag)
{
    cgw_outbox *outbox = &session->outbox;
    size_t bounded = cgw_outbox_bytes(outbox) - outbox->prefetched_bytes;
    if (!ref->delivery && bounded > 0 &&
        bounded + ref->message->size > (size_t)session->manager->config->limits.queue_size)
        outbox->overflowed = true;
    if (!outbox->overflowed) {
        cgw_queue_push(&outbox->waiting, (cgw_entry){ref, .tag = tag});
        outbox->prefetched_bytes += prefetched_bytes(ref);
    } else {
        cgw_outbox_count_unsent(ref);
    }
    cgw_session_mark_ready(session);
}

void cgw_outbox_add(cgw_session *session, cgw_message_handle *ref)
{
    cgw_outbox_add_tagged(session, ref, 0);
}

/* A broker queue's message goes to another client instead. */
void cgw_outbox_count_unsent(const cgw_message_handle *ref)
{
    if (ref->stats && !ref->delivery)
        cgw_count(&ref->stats->dropped[CGW_DROP_SESSION_ENDED], 1);
}

void cgw_outbox_add_own(cgw_session *session, cgw_message *message, cgw_route_stats *stats)
{
    cgw_message_handle *ref = cgw_message_handle_new(session->manager, message);
    cgw_message_unref(message);
    ref->stats = stats;
    cgw_outbox_add(session, ref);
    cgw_message_handle_unref(ref);
}

void cgw_outbox_notify_each(cgw_session *session, const char *event, const char *channel, const char *more,
                            cgw_message_handle **shared)
{
    if (!session->handler->gets_all_notices &&
        !cgw_map_get(&session->subscriptions, CGW_TEXT(CGW_NOTICE_CHANNEL)))
        return;
    if (!*shared) {
        /* A channel name needs no escaping. */
        CGW_AUTO_FREE char *data =
            cgw_format("{\"event\":\"%s\",\"channel\":\"%s\"%s}", event, channel, more);
        cgw_message *notice = cgw_message_new(&(cgw_draft){CGW_NOTICE_CHANNEL, cgw_text_of(data)});
        *shared = cgw_message_handle_new(session->manager, notice);
        cgw_message_unref(notice);
    }
    cgw_outbox_add(session, *shared);
}

void cgw_outbox_notify(cgw_session *session, const char *event, const char *channel, const char *more)
{
    cgw_message_handle *notice = NULL;
    cgw_outbox_notify_each(session, event, channel, more, &notice);
    if (notice)
        cgw_message_handle_unref(notice);
}

uint32_t cgw_outbox_count(const cgw_session *session, cgw_outbox_queue queue)
{
    return queue == CGW_WAITING ? session->outbox.waiting.count : session->outbox.unconfirmed.count;
}

bool cgw_outbox_next_needs_confirming(const cgw_session *session)
{
    return cgw_queue_at(&session->outbox.waiting, 0).ref->needs_confirming;
}

cgw_cursor cgw_outbox_next_cursor(const cgw_session *session)
{
    return cgw_queue_at(&session->outbox.waiting, 0).ref->cursor;
}

bool cgw_outbox_next_is_position(const cgw_session *session)
{
    return cgw_queue_at(&session->outbox.waiting, 0).ref->is_position;
}

const cgw_message *cgw_outbox_next(const cgw_session *session, uint32_t *tag)
{
    cgw_entry next = cgw_queue_at(&session->outbox.waiting, 0);
    *tag = next.tag;
    return next.ref->message;
}

static void discard(cgw_outbox *outbox, cgw_message_handle *ref)
{
    outbox->prefetched_bytes -= prefetched_bytes(ref);
    cgw_message_handle_unref(ref);
}

static void complete(cgw_session *session, cgw_message_handle *ref)
{
    if (ref->delivery && !ref->message->delivery)
        cgw_feed_settle(session->manager, ref->feed, ref->delivery, CGW_SETTLE_ACCEPT, 0);
    discard(&session->outbox, ref);
}

static void count_latency(cgw_session_manager *manager, int64_t received_us)
{
    int64_t latency_us = manager->now->us - received_us;
    size_t bucket = 0;
    while (bucket < CGW_LATENCY_BOUNDS && latency_us > cgw_latency_bounds_us[bucket])
        bucket++;
    cgw_count_own(&manager->stats->latency[bucket], 1);
    cgw_count_own(&manager->stats->latency_sum_us, latency_us > 0 ? latency_us : 0);
}

void cgw_outbox_send(cgw_session *session, cgw_encoder *encoder, cgw_output *output, int64_t batch)
{
    cgw_message_handle *ref = cgw_queue_shift(&session->outbox.waiting).ref;
    cgw_feed *queue = ref->delivery ? cgw_map_get(&session->manager->feeds, CGW_KEY(ref->feed)) : NULL;
    if (queue)
        queue->sent_through = ref->delivery;
    if (ref->stats)
        cgw_count_sent(ref->stats, session->manager->worker);
    if (ref->message->received_us && !ref->replayed)
        count_latency(session->manager, ref->message->received_us);
    cgw_message_handle_write(ref, encoder, output);
    if (batch) {
        if (ref->delivery && !ref->needs_confirming)
            CGW_ASK_ROUTER(session->manager, CGW_EVENT_SETTLE, ref->feed,
                           .settle = {ref->delivery, .how = CGW_SETTLE_ACCEPT, .unconfirmed = true});
        cgw_queue_push(&session->outbox.unconfirmed, (cgw_entry){ref, .batch = batch});
        cgw_message_handle_unref(ref);
    } else {
        complete(session, ref);
    }
}

void cgw_outbox_skip(cgw_session *session)
{
    discard(&session->outbox, cgw_queue_shift(&session->outbox.waiting).ref);
}

void cgw_outbox_resend(cgw_session *session, uint32_t place, cgw_encoder *encoder, cgw_output *output)
{
    cgw_message_handle *ref = cgw_queue_at(&session->outbox.unconfirmed, place).ref;
    cgw_message_handle_write(ref, encoder, output);
}

void cgw_outbox_confirm(cgw_session *session, int64_t batch)
{
    cgw_queue *unconfirmed = &session->outbox.unconfirmed;
    while (unconfirmed->count && cgw_queue_at(unconfirmed, 0).batch <= batch)
        complete(session, cgw_queue_shift(unconfirmed).ref);
}

/* Removes the messages of `feed`, or with 0 releases all those of broker queues that can take them back. */
static void sift(cgw_session *session, cgw_queue *queue, uint64_t feed)
{
    for (uint32_t left = queue->count; left; left--) {
        cgw_entry entry = cgw_queue_shift(queue);
        if (feed ? entry.ref->feed != feed : !entry.ref->needs_confirming) {
            cgw_queue_push(queue, entry);
            cgw_message_handle_unref(entry.ref);
            continue;
        }
        if (!feed)
            cgw_feed_settle(session->manager, entry.ref->feed, entry.ref->delivery, CGW_SETTLE_RELEASE, 0);
        discard(&session->outbox, entry.ref);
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
    cgw_session_mark_ready(session);
}

void cgw_outbox_free(cgw_session *session)
{
    cgw_outbox *outbox = &session->outbox;
    for (uint32_t i = 0; i < outbox->waiting.count; i++)
        cgw_outbox_count_unsent(cgw_queue_at(&outbox->waiting, i).ref);
    for (uint32_t i = 0; i < outbox->unconfirmed.count; i++) {
        const cgw_message_handle *ref = cgw_queue_at(&outbox->unconfirmed, i).ref;
        if (ref->stats && !ref->needs_confirming) /* or the broker still has it */
            cgw_count(&ref->stats->lost[CGW_LOSS_UNCONFIRMED], 1);
    }
    cgw_queue_free(&outbox->waiting);
    cgw_queue_free(&outbox->unconfirmed);
    *outbox = (cgw_outbox){0};
}
