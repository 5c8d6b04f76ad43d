/* bayeux.c: handshake, subscribe, and connect again and again, as the stock CometD client does. */
#include "../scan.h"
#include "client.h"

static bool uses_websocket(void)
{
    return options_transport_is("websocket");
}

/* Starts a message, after the `[` or `,` that it needs. The caller adds the rest of its members. */
static void begin_message(client *self, cgw_buf *batch)
{
    cgw_buf_puts(batch, batch->len ? "},{\"id\":\"" : "[{\"id\":\"");
    cgw_buf_number(batch, ++self->session.last_message);
    if (self->session.id[0]) {
        cgw_buf_puts(batch, "\",\"clientId\":\"");
        cgw_buf_puts(batch, self->session.id);
    }
    cgw_buf_puts(batch, "\",\"channel\":");
}

static void send_batch(client *self, cgw_buf *batch)
{
    cgw_buf_puts(batch, "}]");
    if (uses_websocket())
        web_send_text(&self->web, cgw_buf_text(batch));
    else
        web_post(&self->web, "", cgw_buf_text(batch));
}

static void send_handshake(client *self)
{
    cgw_buf *batch = client_scratch();
    begin_message(self, batch);
    cgw_buf_printf(batch, "\"/meta/handshake\",\"version\":\"1.0\",\"supportedConnectionTypes\":[\"%s\"]%s",
                   options.transport, options.acks ? ",\"ext\":{\"ack\":true}" : "");
    send_batch(self, batch);
}

static void send_subscribes(client *self)
{
    cgw_buf *batch = client_scratch();
    for (long i = 0; i < options.rooms_each; i++) {
        begin_message(self, batch);
        cgw_buf_printf(batch, "\"/meta/subscribe\",\"subscription\":\"/%s/%ld%s\"", options.prefix,
                       self->seats[i].room, options.wildcards ? "/*" : "");
    }
    send_batch(self, batch);
}

static void send_connect(client *self)
{
    cgw_buf *batch = client_scratch();
    begin_message(self, batch);
    cgw_buf_printf(batch, "\"/meta/connect\",\"connectionType\":\"%s\"", options.transport);
    if (!self->session.connected)
        cgw_buf_puts(batch, ",\"advice\":{\"timeout\":0}");
    if (options.acks)
        cgw_buf_printf(batch, ",\"ext\":{\"ack\":%ld}", self->session.batch);
    send_batch(self, batch);
}

static void publish(client *self, long room, cgw_text payload)
{
    cgw_buf *batch = client_scratch();
    begin_message(self, batch);
    cgw_buf_printf(batch, "\"/%s/%ld%s\",\"data\":", options.prefix, room, options.wildcards ? "/said" : "");
    cgw_buf_add(batch, payload);
    send_batch(self, batch);
}

/* Sends whatever the session lacks, once its connection can take it. */
static void proceed(client *self)
{
    if (!self->session.id[0])
        send_handshake(self);
    else if (self->seats)
        send_subscribes(self);
    else if (uses_websocket())
        send_connect(self);
    else
        client_ready(self); /* a held connect would block an HTTP publisher's only connection */
}

static void start(client *self)
{
    if (uses_websocket())
        web_open_websocket(&self->web, "");
    else
        proceed(self);
}

static void opened(web_connection *web)
{
    client *self = web->owner;
    if (web == &self->events)
        send_connect(self);
    else
        proceed(self);
}

static void keep_cookie(web_connection *web, cgw_text head)
{
    const client *self = web->owner;
    cgw_text cookie = self->ready ? CGW_NO_TEXT : scan_before(web_header(head, "Set-Cookie:"), ";");
    if (!cookie.at)
        return;
    web->cookie.len = 0;
    cgw_buf_add(&web->cookie, cookie);
}

static void take_handshake(client *self, cgw_text reply)
{
    cgw_text id = scan_before(scan_after(reply, "\"clientId\":\""), "\"");
    if (!id.len || id.len >= sizeof self->session.id || (options.acks && !scan_has(reply, "\"ack\":"))) {
        client_failed(&self->web, "unusable handshake reply", reply);
        return;
    }
    memcpy(self->session.id, id.at, id.len);
    if (options.redial) {
        web_close(&self->web);
        start(self);
    } else {
        proceed(self);
    }
}

static void take_subscribes(client *self, cgw_text replies)
{
    while ((replies = scan_after(replies, "\"successful\":true")).at)
        self->session.subscribed++;
    if (self->session.subscribed < options.rooms_each)
        return;
    if (options_transport_is("eventsource")) {
        cgw_buf *suffix = client_scratch();
        cgw_buf_printf(suffix, "/%s", self->session.id);
        web_open_stream(&self->events, cgw_buf_string(suffix));
    } else {
        send_connect(self);
    }
}

static void take_connect(client *self, cgw_text reply)
{
    if (options.acks)
        self->session.batch = scan_number(scan_after(reply, "\"ack\":"));
    self->session.connected = true;
    client_ready(self);
    send_connect(self);
}

static void take_message(web_connection *web, cgw_text message)
{
    client *self = web->owner;
    client_receive(web, message);
    if (scan_has(message, "\"successful\":false"))
        client_failed(web, "refused", message);
    else if (!self->session.id[0])
        take_handshake(self, message);
    else if (self->seats && self->session.subscribed < options.rooms_each)
        take_subscribes(self, message);
    else if (scan_has(message, "/meta/connect\""))
        take_connect(self, message);
}

const protocol bayeux_protocol = {
    .name = "bayeux",
    .handlers = {.opened = opened, .head = keep_cookie, .message = take_message, .failed = client_failed},
    .start = start,
    .publish = publish,
};
