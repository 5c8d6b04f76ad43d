#include "client.h"

#include <err.h>

enum { FAILURES_SHOWN = 3, DETAIL_SHOWN = 300 };

client_counts crowd;

void client_init(client *self, const protocol *speaks, const endpoint *to, const seat *seats)
{
    web_connection web = {
        .to = to, .handlers = &speaks->handlers, .owner = self, .deflate = seats && options.deflate};
    *self = (client){.protocol = speaks, .seats = seats, .web = web, .events = web};
}

void client_forget_session(client *self)
{
    self->web.headers.len = self->web.cookie.len = 0;
    memset(&self->session, 0, sizeof self->session);
    crowd.ready -= self->ready;
    self->ready = false;
}

void client_reset(client *self)
{
    web_close(&self->web);
    web_close(&self->events);
    client_forget_session(self);
}

void client_ready(client *self)
{
    crowd.ready += !self->ready;
    self->ready = true;
}

void client_receive(web_connection *web, cgw_text bytes)
{
    const client *self = web->owner;
    if (!self->seats)
        return;
    crowd.responses++;
    ledger_receive(self->seats, bytes);
}

void client_failed(web_connection *web, const char *why, cgw_text detail)
{
    client *self = web->owner;
    if (crowd.failed++ < FAILURES_SHOWN)
        warnx("%s: %s %.*s", self->seats ? "subscriber" : "publisher", why,
              detail.len < DETAIL_SHOWN ? (int)detail.len : DETAIL_SHOWN, detail.at);
    client_reset(self);
    self->failed = true;
}

cgw_buf *client_scratch(void)
{
    static cgw_buf scratch;
    scratch.len = 0;
    return &scratch;
}
