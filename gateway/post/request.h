/* request.h: what a connection asks of the worker that owns a session. */
#pragma once

#include <netinet/in.h>

#include "base/buf.h"
#include "base/stats.h"

/* Names one HTTP connection or WebSocket for as long as the process lives. Never 0. */
typedef uint64_t cgw_carrier_id;

static inline cgw_carrier_id cgw_carrier_id_of(uint64_t serial, unsigned worker)
{
    return serial << 8 | worker;
}

static inline unsigned cgw_carrier_worker(cgw_carrier_id carrier)
{
    return (unsigned)(carrier & 0xff);
}

typedef enum {
    CGW_REQUEST_MESSAGES,     /* `body` is a valid JSON array of Bayeux messages */
    CGW_REQUEST_EVENTS,       /* open a session's event stream; `body` is its clientId */
    CGW_REQUEST_PLAIN_STREAM, /* `body` is a JSON array of channel names */
} cgw_request_kind;

typedef struct {
    cgw_request_kind kind;
    cgw_transport transport;
    cgw_carrier_id carrier;
    void *nearby; /* the carrier itself, if it is on the same worker; only handed back */
    cgw_text body;
    cgw_text bearer, cookie; /* tokens, by what carried them */
    cgw_text browser;        /* BAYEUX_BROWSER */
    cgw_text last_event_id;
    struct in6_addr address;
} cgw_request;

/* One block, which holds its own copy of each text. Release with free(). */
cgw_request *cgw_request_copy(const cgw_request *request);
