/* client.h: one simulated subscriber or publisher, and what a protocol must supply to drive it. */
#pragma once

#include "ledger.h"
#include "web.h"

typedef struct client client;

/* Its handlers find the client in `web->owner`. */
typedef struct {
    const char *name;
    web_handlers handlers;
    /* Sends the first request. Sooner or later it leads to client_ready or client_failed. */
    void (*start)(client *self);
    void (*greet)(client *self); /* or NULL: a second step, a while after all have started */
    void (*publish)(client *self, long room, cgw_text payload);
} protocol;

extern const protocol amf_protocol, bayeux_protocol, centrifugo_protocol, nchan_protocol, stomp_protocol,
    stream_protocol;

struct client {
    const protocol *protocol;
    const seat *seats; /* NULL for a publisher */
    web_connection web;
    web_connection events; /* Bayeux's eventsource transport and AMF need a second connection */
    bool ready, failed;
    struct {
        char id[64];
        unsigned last_message;
        long subscribed, batch;
        bool connected;
    } session; /* Bayeux and AMF only */
};

/* Of all clients together. */
typedef struct {
    long ready, failed, responses;
} client_counts;

extern client_counts crowd;

void client_init(client *self, const protocol *speaks, const endpoint *to, const seat *seats);
/* Leaves the client as a new one, but for its connections. */
void client_forget_session(client *self);
/* Drops the connections without a goodbye, and forgets the session. */
void client_reset(client *self);
void client_ready(client *self);
/* Gives a subscriber's input to the ledger. */
void client_receive(web_connection *web, cgw_text bytes);
/* A failed client stays silent from then on. */
void client_failed(web_connection *web, const char *why, cgw_text detail);
/* An empty buffer to build a request in, valid until the next call. */
cgw_buf *client_scratch(void);
