/* stomp.c: STOMP over WebSocket, to a broker or the gateway. Room N is the topic PREFIX.N. */
#include "client.h"

static void send_frame(client *self, cgw_buf *frame)
{
    cgw_buf_putc(frame, '\0');
    web_send_text(&self->web, cgw_buf_text(frame));
}

static void start(client *self)
{
    cgw_buf_puts(&self->web.headers, "Sec-WebSocket-Protocol: v12.stomp\r\n");
    web_open_websocket(&self->web, "");
}

static void opened(web_connection *web)
{
    client_ready(web->owner);
}

/* If this comes as the socket opens, ActiveMQ may still start its wait for it, and hang up 30 s later. */
static void greet(client *self)
{
    cgw_buf *frame = client_scratch();
    cgw_buf_puts(frame, "CONNECT\naccept-version:1.2\nhost:localhost\nheart-beat:0,0\n\n");
    send_frame(self, frame);
}

/* The broker takes frames in order, so a receipt for the last vouches for all. */
static void subscribe(client *self)
{
    for (long i = 0; i < options.rooms_each; i++) {
        cgw_buf *frame = client_scratch();
        cgw_buf_printf(frame, "SUBSCRIBE\nid:%ld\ndestination:/topic/%s.%ld\n%s\n", i, options.prefix,
                       self->seats[i].room, i + 1 == options.rooms_each ? "receipt:last\n" : "");
        send_frame(self, frame);
    }
}

static void take_frame(web_connection *web, cgw_text frame)
{
    client *self = web->owner;
    if (cgw_text_starts(frame, CGW_TEXT("MESSAGE")))
        client_receive(web, frame);
    else if (cgw_text_starts(frame, CGW_TEXT("ERROR")))
        client_failed(web, "refused", frame);
    else if (cgw_text_starts(frame, CGW_TEXT("CONNECTED")) && self->seats)
        subscribe(self);
    else
        client_ready(self);
}

static void publish(client *self, long room, cgw_text payload)
{
    cgw_buf *frame = client_scratch();
    cgw_buf_printf(frame, "SEND\ndestination:/topic/%s.%ld\n\n", options.prefix, room);
    cgw_buf_add(frame, payload);
    send_frame(self, frame);
}

const protocol stomp_protocol = {
    .name = "stomp",
    .handlers = {.opened = opened, .message = take_frame, .failed = client_failed},
    .start = start,
    .greet = greet,
    .publish = publish,
};
