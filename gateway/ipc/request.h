/* request.h: what a client's connection passes to a protocol, on the worker that owns the session.
 * Its texts are borrowed; a copy may cross to that worker. */
#pragma once

#include <netinet/in.h>

#include "base/buf.h"
#include "base/stats.h"

/* Names one HTTP connection or WebSocket for as long as the process lives. Never 0. */
typedef uint64_t cgw_transport_id;

static inline cgw_transport_id cgw_transport_id_of(uint64_t serial, unsigned worker)
{
    return serial << 8 | worker;
}

static inline unsigned cgw_transport_id_worker(cgw_transport_id id)
{
    return (unsigned)(id & 0xff);
}

enum { CGW_BROWSER_ID_LEN = 20 };

typedef struct {
    const struct cgw_protocol *protocol;
    cgw_transport transport;
    cgw_transport_id transport_id;
    void *nearby;            /* the connection itself, if it is on the same worker; only handed back */
    cgw_text body;           /* in the form that its protocol has read it into */
    cgw_text bearer, cookie; /* tokens, by what carried them */
    cgw_text browser;        /* the id in the protocol's browser cookie */
    cgw_text last_event_id;
    struct in6_addr address;
    bool may_be_form;    /* another site's form could have sent it, with the user's cookie */
    uint8_t window_bits; /* not 0: its client takes compressed messages, with a window of that many bits */
    bool is_brief;       /* its response comes soon, and has no deliveries */
} cgw_request;

/* Whether its connection takes any number of outputs, rather than one response. */
static inline bool cgw_request_is_stream(const cgw_request *request)
{
    return request->transport != CGW_TRANSPORT_LONG_POLLING &&
           request->transport != CGW_TRANSPORT_CALLBACK_POLLING;
}

/* One block, which holds its own copy of each text. Release with free(). */
cgw_request *cgw_request_copy(const cgw_request *request);
