/* stream.c: cometgw's plain event stream. It can only listen, so it needs a feed. */
#include "client.h"

static void start(client *self)
{
    cgw_buf *suffix = client_scratch();
    for (long i = 0; i < options.rooms_each; i++)
        cgw_buf_printf(suffix, "%schannel=/%s/%ld", i ? "&" : "/stream?", options.prefix,
                       self->seats[i].room);
    web_open_stream(&self->web, cgw_buf_string(suffix));
}

static void opened(web_connection *web)
{
    client_ready(web->owner);
}

const protocol stream_protocol = {
    .name = "stream",
    .handlers = {.opened = opened, .message = client_receive, .failed = client_failed},
    .start = start,
};
