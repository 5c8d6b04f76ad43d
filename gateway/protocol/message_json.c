#include "protocol/message_json.h"

#include "base/json.h"

cgw_buf *cgw_json_ext(cgw_buf *json, bool *in_ext, const char *name)
{
    cgw_buf_puts(json, *in_ext ? ",\"" : ",\"ext\":{\"");
    cgw_buf_puts(json, name);
    cgw_buf_puts(json, "\":");
    *in_ext = true;
    return json;
}

static void add_ext(cgw_buf *json, const cgw_message *message)
{
    bool in_ext = false;
    if (message->sequence) {
        char cursor[CGW_CURSOR_MAX + 1];
        cgw_cursor position = cgw_message_cursor(message);
        cgw_cursor_write(&position, cursor);
        cgw_json_quote(cgw_json_ext(json, &in_ext, "cursor"), cgw_text_of(cursor));
    }
    if (message->broker_id.len)
        cgw_json_quote(cgw_json_ext(json, &in_ext, "id"), message->broker_id);
    if (message->delivery) {
        cgw_buf_putc(cgw_json_ext(json, &in_ext, "delivery"), '"');
        cgw_buf_number(json, message->delivery);
        cgw_buf_putc(json, '"');
    }
    if (message->attempt)
        cgw_buf_number(cgw_json_ext(json, &in_ext, "attempt"), message->attempt);
    if (message->headers.len)
        cgw_buf_add(cgw_json_ext(json, &in_ext, "headers"), message->headers);
    if (message->stale)
        cgw_buf_puts(cgw_json_ext(json, &in_ext, "stale"), "true");
    if (message->binary)
        cgw_buf_puts(cgw_json_ext(json, &in_ext, "binary"), "{}");
    if (in_ext)
        cgw_buf_putc(json, '}');
}

void cgw_message_json(cgw_output *out, cgw_message *message, bool with_ext)
{
    cgw_buf *json = &out->text;
    cgw_buf_puts(json, "{\"channel\":");
    cgw_json_quote(json, cgw_text_of(message->channel));
    if (message->reply_id.len) {
        cgw_buf_puts(json, ",\"id\":");
        cgw_buf_add(json, message->reply_id);
    }
    if (message->failure.code) {
        cgw_buf_printf(json, ",\"successful\":false,\"error\":\"%d::%s\"", message->failure.code,
                       message->failure.reason);
    } else {
        cgw_buf_puts(json, ",\"data\":");
        cgw_output_add_data(out, message);
    }
    if (with_ext)
        add_ext(json, message);
    cgw_buf_putc(json, '}');
}
