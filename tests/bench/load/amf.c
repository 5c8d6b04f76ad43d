/* amf.c: Flex's streaming channel, to the gateway or BlazeDS. Room N is the destination N. It can only
 * listen, so it needs a feed. A client pings, opens its stream on that connection, and subscribes on a second
 * one. */
#include <stdio.h>

#include "../scan.h"
#include "base/alloc.h"
#include "client.h"

enum { OPERATION_SUBSCRIBE = 0, OPERATION_PING = 5 };
enum { AMF3_INTEGER = 4, AMF3_STRING = 6 };
enum { ID_LENGTH = 36 };

#define BYTES(literal) ((cgw_text){literal, sizeof(literal) - 1})

/* Of up to 63 bytes, whose length takes one. */
static void put_name(cgw_buf *out, const char *name)
{
    cgw_buf_putc(out, (char)(2 * strlen(name) + 1));
    cgw_buf_puts(out, name);
}

static void put_string(cgw_buf *out, const char *string)
{
    cgw_buf_putc(out, AMF3_STRING);
    put_name(out, string);
}

/* It offers the small forms, as Flex does. */
static void send_command(client *self, web_connection *web, char operation, const char *destination)
{
    char message_id[16];
    (void)snprintf(message_id, sizeof message_id, "%u", ++self->session.last_message);
    cgw_buf *out = client_scratch();
    /* Version 3, no headers, one body of unknown length: an array of one AMF3 object with four members. */
    cgw_buf_add(out, BYTES("\0\3\0\0\0\1\0\4null\0\2/1\xff\xff\xff\xff\x0a\0\0\0\1\x11\x0a\x43"));
    const char *traits[] = {"flex.messaging.messages.CommandMessage", "operation", "destination", "messageId",
                            "headers"};
    for (size_t i = 0; i < CGW_COUNT(traits); i++)
        put_name(out, traits[i]);
    cgw_buf_add(out, (cgw_text){(char[]){AMF3_INTEGER, operation}, 2});
    put_string(out, destination);
    put_string(out, message_id);
    cgw_buf_add(out, BYTES("\x0a\x0b\1")); /* an anonymous object */
    put_name(out, "DSId");
    put_string(out, self->session.id[0] ? self->session.id : "nil");
    put_name(out, "DSEndpoint");
    put_string(out, "streamingamf");
    put_name(out, "DSMessagingVersion");
    cgw_buf_add(out, (cgw_text){(char[]){AMF3_INTEGER, 1}, 2});
    put_name(out, "");
    web_post_as(web, "", "application/x-amf", cgw_buf_text(out));
}

static void start(client *self)
{
    send_command(self, &self->web, OPERATION_PING, "");
}

/* BlazeDS knows a client by its servlet session. */
static void keep_cookie(web_connection *web, cgw_text head)
{
    client *self = web->owner;
    cgw_text cookie = scan_before(web_header(head, "Set-Cookie:"), ";");
    if (!cookie.at)
        return;
    self->web.cookie.len = self->events.cookie.len = 0;
    cgw_buf_add(&self->web.cookie, cookie);
    cgw_buf_add(&self->events.cookie, cookie);
}

/* The id is the first string of its length after the name: BlazeDS writes a map's names ahead of its values.
 */
static void open_stream(client *self, cgw_text greeting)
{
    const char start_of_id[] = {AMF3_STRING, 2 * ID_LENGTH + 1, 0};
    cgw_text id = scan_after(scan_after(greeting, "DSId"), start_of_id);
    if (id.len < ID_LENGTH) {
        client_failed(&self->web, "the reply to a ping has no DSId", greeting);
        return;
    }
    memcpy(self->session.id, id.at, ID_LENGTH);
    cgw_buf *form = client_scratch();
    cgw_buf_printf(form, "DSId=%s", self->session.id);
    web_post_for_stream(&self->web, "?command=open&version=1", cgw_buf_text(form));
}

static void subscribe_next(client *self)
{
    if (self->session.subscribed == options.rooms_each) {
        web_close(&self->events);
        client_ready(self);
        return;
    }
    char room[24];
    (void)snprintf(room, sizeof room, "%ld", self->seats[self->session.subscribed++].room);
    send_command(self, &self->events, OPERATION_SUBSCRIBE, room);
}

/* The gateway sends the payload as an object, and BlazeDS as JSON text. The ledger gets only the text of its
 * one member, because the ids around it are random bytes, which may look like a mark. */
static void take_frame(client *self, cgw_text frame)
{
    if (!self->session.connected) {
        self->session.connected = true; /* the first frame acknowledges the stream */
        subscribe_next(self);
        return;
    }
    cgw_text rest = scan_after(frame, "{\"chat\":\"");
    if (!rest.at && (rest = scan_after(frame, "chat\6")).len > 2)
        rest = scan_skip(rest, rest.at[0] & 0x80 ? 2 : 1);
    if (!rest.at || rest.len < (size_t)options.payload) {
        client_failed(&self->web, "a frame is no delivery", frame);
        return;
    }
    cgw_buf *payload = client_scratch();
    cgw_buf_add(payload, (cgw_text){rest.at, (size_t)options.payload});
    cgw_buf_putc(payload, '"');
    client_receive(&self->web, cgw_buf_text(payload));
}

/* Frames look like HTTP's chunks, with NULs between them as heartbeats. */
static void take_stream(client *self, cgw_text bytes)
{
    cgw_buf *partial = &self->web.partial;
    cgw_buf_add(partial, bytes);
    cgw_text rest = cgw_buf_text(partial), frame;
    for (size_t used; rest.len; rest = scan_skip(rest, used)) {
        used = rest.at[0] ? web_parse_chunk(rest, &frame) : 1;
        if (!used)
            break;
        if (rest.at[0] && frame.at[0]) /* a frame of NULs is padding */
            take_frame(self, frame);
        if (self->failed)
            return;
    }
    memmove(partial->at, rest.at, rest.len);
    partial->len = rest.len;
}

static void take_bytes(web_connection *web, cgw_text bytes)
{
    client *self = web->owner;
    if (web == &self->web && self->session.id[0])
        take_stream(self, bytes);
    else if (!scan_has(bytes, "/1/onResult"))
        client_failed(web, "refused", scan_after(bytes, "faultString"));
    else if (web == &self->web)
        open_stream(self, bytes);
    else
        subscribe_next(self);
}

const protocol amf_protocol = {
    .name = "amf",
    .handlers = {.head = keep_cookie, .message = take_bytes, .failed = client_failed},
    .start = start,
};
