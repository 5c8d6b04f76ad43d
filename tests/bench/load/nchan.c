/* nchan.c: subscribers GET /sub/ROOM,ROOM and publishers POST to /pub/ROOM. */
#include "client.h"

static const char *subscriber_path(const client *self)
{
    cgw_buf *path = client_scratch();
    for (long i = 0; i < options.rooms_each; i++)
        cgw_buf_printf(path, "%s%ld", i ? "," : "/sub/", self->seats[i].room);
    return cgw_buf_string(path);
}

static void start(client *self)
{
    if (self->seats && options_transport_is("websocket")) {
        web_open_websocket(&self->web, subscriber_path(self));
        return;
    }
    if (self->seats)
        web_get(&self->web, subscriber_path(self));
    client_ready(self); /* nothing acknowledges a long poll */
}

static void opened(web_connection *web)
{
    client_ready(web->owner);
}

/* The next poll names its position with the validators of this response. */
static void keep_position(web_connection *web, cgw_text head)
{
    cgw_text time = web_header(head, "Last-Modified:");
    cgw_text tag = web_header(head, "Etag:");
    web->headers.len = 0;
    if (time.at && tag.at)
        cgw_buf_printf(&web->headers, "If-Modified-Since: %.*s\r\nIf-None-Match: %.*s\r\n", (int)time.len,
                       time.at, (int)tag.len, tag.at);
}

static void take_message(web_connection *web, cgw_text message)
{
    const client *self = web->owner;
    client_receive(web, message);
    if (self->seats && web->state == WEB_IDLE)
        web_get(web, subscriber_path(self));
}

static void publish(client *self, long room, cgw_text payload)
{
    cgw_buf *path = client_scratch();
    cgw_buf_printf(path, "/pub/%ld", room);
    web_post(&self->web, cgw_buf_string(path), payload);
}

const protocol nchan_protocol = {
    .name = "nchan",
    .handlers = {.opened = opened, .head = keep_position, .message = take_message, .failed = client_failed},
    .start = start,
    .publish = publish,
};
