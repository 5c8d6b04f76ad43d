/* web.h: the client's side of one connection: HTTP exchanges, an event stream or a WebSocket. */
#pragma once

#include "net.h"

typedef struct web_connection web_connection;

typedef struct {
    /* The server accepted the WebSocket or the event stream. */
    void (*opened)(web_connection *web);
    /* Optional. The status line and headers of a response, each ending in CRLF. */
    void (*head)(web_connection *web, cgw_text head);
    /* A response's body, a WebSocket message, some whole events, or the next bytes of a POST's stream. */
    void (*message)(web_connection *web, cgw_text message);
    /* The connection is closed by now. */
    void (*failed)(web_connection *web, const char *why, cgw_text detail);
} web_handlers;

typedef enum {
    WEB_IDLE,
    WEB_RESPONSE,
    WEB_STREAM_HEAD,
    WEB_STREAM,
    WEB_BYTES_HEAD,
    WEB_BYTES,
    WEB_CHUNKS,
    WEB_UPGRADE,
    WEB_FRAMES
} web_state;

/* Set the first four members and zero the rest. A request opens the socket if need be. */
struct web_connection {
    const endpoint *to;
    const web_handlers *handlers;
    void *owner;
    bool deflate;    /* a WebSocket insists on permessage-deflate */
    cgw_buf headers; /* lines for every request */
    cgw_buf cookie;  /* NAME=VALUE, as the server set it */
    net_socket socket;
    web_state state; /* what it expects from the server */
    cgw_buf unread;  /* the start of a response, chunk or frame */
    cgw_buf partial; /* the start of a fragmented message or of an event */
    bool partial_deflated;
};

/* `suffix` follows the endpoint's path. */
void web_get(web_connection *web, const char *suffix);
void web_post(web_connection *web, const char *suffix, cgw_text json);
void web_post_as(web_connection *web, const char *suffix, const char *type, cgw_text body);
/* Posts a form, whose response is handed over as it comes. The handler may keep the rest in `partial`. */
void web_post_for_stream(web_connection *web, const char *suffix, cgw_text form);
void web_open_stream(web_connection *web, const char *suffix);
void web_open_websocket(web_connection *web, const char *suffix);
void web_send_text(web_connection *web, cgw_text text);
/* True if a message sent now would not wait behind another. */
bool web_is_free(const web_connection *web);
void web_close(web_connection *web);
/* Finds the chunk that starts `input`. Returns how many bytes it takes, or 0 if it is not all there. */
size_t web_parse_chunk(cgw_text input, cgw_text *chunk);
/* The value of the header that `name` (with its colon) starts; absent if there is none. */
cgw_text web_header(cgw_text head, const char *name);
