/* client.h: what Bayeux keeps beside the core's state, for each session and connection. Their worker only. */
#pragma once

#include "base/list.h"
#include "core/session.h"
#include "protocol/bayeux/envelope.h"
#include "protocol/transport_ref.h"

/* One HTTP request, event stream or WebSocket. */
typedef struct {
    cgw_transport_ref ref; /* its session is the one whose held connect or stream this is */
    cgw_list running;      /* requests with messages still to run; the others wait behind the first */
    cgw_list settling;     /* requests that wait only for the broker's outcomes */
    size_t request_bytes;  /* of all of those */
    bool is_running;       /* its requests are being run, further up the stack */
    bool closing;          /* it ends once its requests are answered */
} cgw_peer;

/* A /meta/connect that has not been answered yet. */
typedef struct {
    cgw_peer *peer; /* NULL if there is none */
    char *id;       /* raw JSON, or NULL */
    cgw_timesync timesync;
    bool multiple_clients;
    int64_t interval_ms; /* how long its client means to wait before the next */
} cgw_poll;

/* Lives inside its session, whose id is the clientId. */
typedef struct {
    cgw_session *session;
    cgw_peer *stream; /* its WebSocket or event stream */
    bool acks;        /* it uses the ack extension */
    bool in_transit;  /* a response with deliveries may be on its way, which a stream must not overtake */
    bool is_cometd_js, is_websocket_only; /* as far as its handshake shows */
    bool has_connected, ended;
    cgw_end_reason end_reason;
    cgw_poll poll;
    int64_t batch;         /* the number of the last connect reply */
    uint64_t last_connect; /* a hash of its id */
    struct cgw_browser *browser;
} cgw_client;

static inline bool cgw_peer_is_idle(const cgw_peer *peer)
{
    return cgw_list_is_empty(&peer->running) && cgw_list_is_empty(&peer->settling);
}
