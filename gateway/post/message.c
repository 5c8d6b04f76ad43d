#include "post/message.h"

#include "base/alloc.h"
#include "base/json.h"

/* Room for everything in a message but its channel, data and headers, nearly always. */
enum { ENVELOPE_BYTES = 256 };

static void open_ext_member(cgw_buf *json, bool *in_ext, const char *name)
{
    cgw_buf_puts(json, *in_ext ? ",\"" : ",\"ext\":{\"");
    cgw_buf_puts(json, name);
    cgw_buf_puts(json, "\":");
    *in_ext = true;
}

static void add_ext(cgw_buf *json, const cgw_draft *draft)
{
    bool in_ext = false;
    if (draft->cursor) {
        char cursor[CGW_CURSOR_MAX + 1];
        cgw_cursor_write(draft->cursor, cursor);
        open_ext_member(json, &in_ext, "cursor");
        cgw_json_quote(json, cgw_text_of(cursor));
    }
    if (draft->broker_id.len) {
        open_ext_member(json, &in_ext, "id");
        cgw_json_quote(json, draft->broker_id);
    }
    if (draft->delivery) {
        open_ext_member(json, &in_ext, "delivery");
        cgw_buf_putc(json, '"');
        cgw_buf_number(json, draft->delivery);
        cgw_buf_putc(json, '"');
    }
    if (draft->attempt) {
        open_ext_member(json, &in_ext, "attempt");
        cgw_buf_number(json, draft->attempt);
    }
    if (draft->headers.len) {
        open_ext_member(json, &in_ext, "headers");
        cgw_json_ascii(json, draft->headers);
    }
    if (draft->binary) {
        open_ext_member(json, &in_ext, "binary");
        cgw_buf_puts(json, "{}");
    }
    if (in_ext)
        cgw_buf_putc(json, '}');
}

static void serialize(cgw_buf *json, const cgw_draft *draft)
{
    cgw_text channel = cgw_text_of(draft->channel);
    cgw_buf_room(json, ENVELOPE_BYTES + channel.len + draft->data.len + draft->headers.len);
    cgw_buf_puts(json, "{\"channel\":");
    cgw_json_quote(json, channel);
    if (draft->reply_id.len) {
        cgw_buf_puts(json, ",\"id\":");
        cgw_buf_add(json, draft->reply_id);
    }
    if (draft->failure.code) {
        cgw_buf_printf(json, ",\"successful\":false,\"error\":\"%d::%s\"}", draft->failure.code,
                       draft->failure.reason);
        return;
    }
    cgw_buf_puts(json, ",\"data\":");
    /* Under Node, CometD garbles a character that is split between two reads. */
    cgw_json_ascii(json, draft->data);
    add_ext(json, draft);
    cgw_buf_putc(json, '}');
}

cgw_message *cgw_message_new(const cgw_draft *draft)
{
    cgw_buf json = {0};
    serialize(&json, draft);
    cgw_message *message = cgw_message_restore(&(cgw_message){
        .sequence = draft->cursor ? draft->cursor->sequence : 0,
        .time_ms = draft->cursor ? draft->cursor->time_ms : 0,
        .expires_ms = draft->expires_ms,
        .received_us = draft->received_us,
        .by_hand = draft->delivery != 0,
        .channel = draft->channel,
        .recipient = draft->recipient,
        .json = cgw_buf_text(&json),
    });
    cgw_buf_free(&json);
    return message;
}

static const char *pack(char **tail, cgw_text text)
{
    if (!text.at)
        return NULL;
    char *copy = memcpy(*tail, text.at, text.len);
    copy[text.len] = '\0';
    *tail += text.len + 1;
    return copy;
}

cgw_message *cgw_message_restore(const cgw_message *stored)
{
    cgw_text channel = cgw_text_of(stored->channel);
    cgw_text recipient = cgw_text_of(stored->recipient);
    cgw_message *message =
        cgw_resize(NULL, 1, sizeof *message + stored->json.len + channel.len + recipient.len + 3);
    *message = (cgw_message){
        .refs = 1,
        .sequence = stored->sequence,
        .time_ms = stored->time_ms,
        .expires_ms = stored->expires_ms,
        .received_us = stored->received_us,
        .by_hand = stored->by_hand,
        .size = stored->json.len,
    };
    char *tail = (char *)(message + 1);
    message->json = (cgw_text){pack(&tail, stored->json), stored->json.len};
    message->channel = pack(&tail, channel);
    message->recipient = pack(&tail, recipient);
    return message;
}

cgw_message *cgw_message_hold(cgw_message *message)
{
    atomic_fetch_add_explicit(&message->refs, 1, memory_order_relaxed);
    return message;
}

void cgw_message_release(cgw_message *message)
{
    if (message && atomic_fetch_sub_explicit(&message->refs, 1, memory_order_acq_rel) == 1)
        free(message);
}
