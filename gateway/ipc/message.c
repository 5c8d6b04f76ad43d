#include "ipc/message.h"

#include "base/alloc.h"
#include "base/json.h"
#include "base/stats.h"

/* About what a protocol adds to a message's own bytes, and to those of its cursor. */
enum { FRAMING_BYTES = 24, CURSOR_BYTES = 56 };

/* One block holds the struct and all its texts. */
static cgw_message *make(const cgw_draft *draft, void (*add_json)(cgw_buf *out, cgw_text value))
{
    enum { DATA, HEADERS, BROKER_ID, REPLY_ID, ORIGINAL, CHANNEL, RECIPIENT, PARTS };
    cgw_text parts[PARTS] = {draft->data,
                             draft->headers,
                             draft->broker_id,
                             draft->reply_id,
                             draft->original,
                             cgw_text_of(draft->channel),
                             cgw_text_of(draft->recipient)};
    size_t expected = sizeof(cgw_message) + 1;
    for (size_t i = 0; i < PARTS; i++)
        expected += parts[i].len + 1;
    cgw_buf block = {cgw_resize(NULL, expected, 1), sizeof(cgw_message), expected};
    for (size_t i = 0; i < PARTS; i++) {
        size_t before = block.len;
        (i <= HEADERS ? add_json : cgw_buf_add)(&block, parts[i]);
        parts[i].len = block.len - before;
        cgw_buf_putc(&block, '\0');
    }
    cgw_message *message = block.capacity > expected ? cgw_resize(block.at, block.len, 1) : block.at;
    const char *at = (const char *)(message + 1);
    for (size_t i = 0; i < PARTS; at += parts[i++].len + 1)
        parts[i].at = parts[i].len || (i == RECIPIENT && draft->recipient) ? at : NULL;

    cgw_cursor cursor = draft->cursor ? *draft->cursor : (cgw_cursor){0};
    *message = (cgw_message){
        .refs = 1,
        .size = block.len - sizeof *message - PARTS + FRAMING_BYTES + (draft->cursor ? CURSOR_BYTES : 0),
        .sequence = cursor.sequence,
        .epoch = cursor.epoch,
        .time_ms = cursor.time_ms,
        .mark = cursor.mark,
        .route = cursor.route,
        .attempt = draft->attempt,
        .delivery = draft->delivery,
        .expires_ms = draft->expires_ms,
        .received_us = draft->received_us,
        .channel = parts[CHANNEL].at,
        .recipient = parts[RECIPIENT].at,
        .data = parts[DATA],
        .headers = parts[HEADERS],
        .broker_id = parts[BROKER_ID],
        .reply_id = parts[REPLY_ID],
        .original = parts[ORIGINAL],
        .failure = draft->failure,
        .binary = draft->binary,
    };
    return message;
}

cgw_message *cgw_message_new(const cgw_draft *draft)
{
    return make(draft, cgw_buf_add);
}

static cgw_message *copy_of(const cgw_message *message, void (*add_json)(cgw_buf *out, cgw_text value))
{
    cgw_cursor cursor = cgw_message_cursor(message);
    cgw_message *copy =
        make(&(cgw_draft){message->channel, message->data, message->headers, message->broker_id,
                          message->reply_id, &cursor, message->delivery, message->attempt, message->binary,
                          message->failure, .original = message->original},
             add_json);
    copy->stale = message->stale;
    return copy;
}

cgw_message *cgw_message_to_stale(const cgw_message *message)
{
    cgw_message *copy = copy_of(message, cgw_buf_add);
    copy->size = message->size;
    copy->stale = true;
    return copy;
}

static bool is_ascii(cgw_text text)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < text.len; i++)
        bits |= (unsigned char)text.at[i];
    return bits < 0x80;
}

cgw_message *cgw_message_to_ascii(cgw_message *message)
{
    if (is_ascii(message->data) && is_ascii(message->headers))
        return cgw_message_ref(message);
    cgw_message *copy = copy_of(message, cgw_json_ascii);
    cgw_message_count_in(copy); /* until it is freed */
    return copy;
}

void cgw_message_count_in(cgw_message *message)
{
    if (atomic_fetch_add(&message->queuing_workers, 1) == 0)
        cgw_count(&cgw_stats.queued_bytes, (int64_t)message->size);
}

void cgw_message_count_out(cgw_message *message)
{
    if (atomic_fetch_sub(&message->queuing_workers, 1) == 1)
        cgw_count(&cgw_stats.queued_bytes, -(int64_t)message->size);
}

cgw_message *cgw_message_ref(cgw_message *message)
{
    atomic_fetch_add_explicit(&message->refs, 1, memory_order_relaxed);
    return message;
}

void cgw_message_unref(cgw_message *message)
{
    if (!message || atomic_fetch_sub_explicit(&message->refs, 1, memory_order_acq_rel) != 1)
        return;
    if (message->queuing_workers)
        cgw_message_count_out(message);
    free(message);
}
