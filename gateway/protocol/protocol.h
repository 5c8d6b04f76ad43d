/* protocol.h: what a protocol is. It turns a client's bytes into calls on core/, and deliveries into bytes.
 * It has no socket and reads no clock. Each is a folder here, a cgw_protocol and a row in protocols.c. */
#pragma once

#include "config/config.h"
#include "ipc/event.h"
#include "ipc/request.h"
#include "ipc/status.h"

typedef struct cgw_host cgw_host;
typedef struct cgw_transport_ref cgw_transport_ref;
typedef void cgw_parameter_visitor(void *context, cgw_text name, cgw_text value);

/* Methods, as the bits of a set. An UPGRADE is a GET that asks for a WebSocket. */
enum {
    CGW_HTTP_OTHER = 1,
    CGW_HTTP_GET = 2,
    CGW_HTTP_POST = 4,
    CGW_HTTP_UPGRADE = 8,
    CGW_HTTP_ANY = 15,
    CGW_HTTP_HEAD = 16, /* for the `read_request` of a protocol that `serves_head`; elsewhere it is OTHER */
};

/* An HTTP request, as far as a protocol cares. All of it is borrowed. */
typedef struct {
    unsigned method;
    const char *name; /* the rest of its path below the configured `path`, or NULL if it lies outside that */
    cgw_text body;
    void (*each_parameter)(void *query, cgw_parameter_visitor *visit, void *context);
    void *query;
    const char *path; /* all of it */
    const cgw_config *config;
    /* These are filled in only for `read_request`. */
    const char *content_type, *idempotency_key;           /* or NULL */
    const char *(*header)(void *query, const char *name); /* the first so named, or NULL */
    bool takes_query_token;                               /* auth.jwt.query */
} cgw_http_request;

/* The largest request body or WebSocket message. It is well above limits.message_size, so that a message that
 * is too large gets a Bayeux refusal: after an HTTP error, Faye would send it again without end. */
static inline size_t cgw_request_size_max(const cgw_config *config)
{
    return 2 * (size_t)config->limits.message_size + (64 << 10);
}

/* The last value of a query parameter, or absent text; and how many it has. */
cgw_text cgw_http_parameter(const cgw_http_request *http, const char *name);
size_t cgw_http_parameter_count(const cgw_http_request *http, const char *name);

/* The rest of its path below `base`, without a slash in front; NULL if it lies outside, or `base` is NULL. */
const char *cgw_http_path_below(const cgw_http_request *http, const char *base);

/* How long a client that was turned away should wait. It varies, so that a crowd spreads out. */
int64_t cgw_retry_after_ms(void);

typedef struct cgw_protocol {
    /* Whether it takes a request that matches its row, or leaves that to later rows. NULL takes all. */
    bool (*takes)(const cgw_http_request *http);
    /* These run on the connection's worker, and keep no state. The first two fill in `request`, whose body
     * may lie in `scratch`. `read_request` picks the transport. `read_frame` takes a WebSocket's message, and
     * leaves the body absent to ignore it; it refuses with 400, 413, or 415 for a wrong kind of frame. */
    cgw_status (*read_request)(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch);
    cgw_status (*read_frame)(bool is_text, cgw_text payload, cgw_request *request, cgw_buf *scratch);
    /* The id (core/id.h) that names the session's worker. If it is NULL or gives none, any worker will do. */
    cgw_text (*affinity)(const cgw_request *request);
    bool only_streams; /* each of its requests asks for an event stream */
    bool serves_head;
    const char *browser_cookie;      /* the name of the cookie for `request->browser`, or NULL */
    const char *const *subprotocols; /* those of a WebSocket, best first and then NULL; NULL takes any */
    cgw_text too_large;       /* if given, it is sent before a WebSocket closes over a message's size */
    const char *content_type; /* of its responses and streams, if those are not JSON and events */
    cgw_text heartbeat;       /* for an idle stream that is not of events */

    /* These run on the session's worker. */
    size_t ref_size; /* of its struct for each connection: a cgw_transport_ref, and then at first zero */
    void (*request)(cgw_transport_ref *ref, const cgw_request *borrowed);
    void (*closed)(cgw_transport_ref *ref); /* it is freed after this */

    /* These may be absent. They are for a protocol whose state outlives its connections. */
    /* Borrows an event that is not the core's. It may be another protocol's. */
    void (*read_event)(cgw_host *host, cgw_event *event);
    bool (*is_busy)(cgw_host *host); /* a drain should wait for it */
    void (*stop)(cgw_host *host);    /* after its connections are closed, and before the core stops */
} cgw_protocol;
