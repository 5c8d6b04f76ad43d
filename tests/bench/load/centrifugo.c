/* centrifugo.c: Centrifugo's client protocol, as JSON over WebSocket. Room N is the channel PREFIX.N. */
#include "../scan.h"
#include "client.h"

/* A frame may hold several commands, one a line. */
static void begin_command(client *self, cgw_buf *frame, const char *method)
{
    cgw_buf_printf(frame, "%s{\"id\":%u,\"%s\":{", frame->len ? "\n" : "", ++self->session.last_message,
                   method);
}

static void start(client *self)
{
    web_open_websocket(&self->web, "");
}

static void opened(web_connection *web)
{
    client *self = web->owner;
    cgw_buf *frame = client_scratch();
    begin_command(self, frame, "connect");
    cgw_buf_printf(frame, "\"token\":\"%s\"}}", options.token ? options.token : "");
    for (long i = 0; self->seats && i < options.rooms_each; i++) {
        begin_command(self, frame, "subscribe");
        cgw_buf_printf(frame, "\"channel\":\"%s.%ld\"}}", options.prefix, self->seats[i].room);
    }
    web_send_text(web, cgw_buf_text(frame));
}

static void count_replies(client *self, cgw_text replies)
{
    while ((replies = scan_after(replies, "\"subscribe\":{")).at)
        self->session.subscribed++;
    if (!self->seats || self->session.subscribed == options.rooms_each)
        client_ready(self);
}

static void take_frame(web_connection *web, cgw_text frame)
{
    client *self = web->owner;
    client_receive(web, frame);
    if (scan_has(frame, "\"error\":{"))
        client_failed(web, "refused", frame);
    else if (cgw_text_is(frame, "{}"))
        web_send_text(web, CGW_TEXT("{}")); /* a ping */
    else if (!self->ready)
        count_replies(self, frame);
}

static void publish(client *self, long room, cgw_text payload)
{
    cgw_buf *frame = client_scratch();
    begin_command(self, frame, "publish");
    cgw_buf_printf(frame, "\"channel\":\"%s.%ld\",\"data\":%.*s}}", options.prefix, room, (int)payload.len,
                   payload.at);
    web_send_text(&self->web, cgw_buf_text(frame));
}

const protocol centrifugo_protocol = {
    .name = "centrifugo",
    .handlers = {.opened = opened, .message = take_frame, .failed = client_failed},
    .start = start,
    .publish = publish,
};
