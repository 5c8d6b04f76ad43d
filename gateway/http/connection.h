/* connection.h: one HTTP connection: its state, its deadline, and its current request and response. It
 * belongs to the worker that adopted it. libmicrohttpd neither times out a suspended connection nor sees its
 * peer leave, so the worker watches every socket itself, and keeps all the deadlines. */
#pragma once

#include "http/input.h"
#include "http/shard.h"
#include "http/transport.h"
#include "http/unread.h"

#define CGW_CONNECTION_EVENTS (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET)
#define CGW_OVERLOADED ((cgw_status){503, "the gateway is overloaded"})

typedef enum {
    CGW_CONNECTION_NEW,    /* it has no shard, as its TLS handshake or a request's head is unfinished */
    CGW_CONNECTION_IDLE,   /* between requests */
    CGW_CONNECTION_PARKED, /* between requests, and suspended by the fast path */
    CGW_CONNECTION_READING,
    CGW_CONNECTION_HELD, /* suspended, until its session has something to write */
    CGW_CONNECTION_WRITING,
    CGW_CONNECTION_UPGRADED, /* by the library, and a WebSocket uses its socket */
    CGW_CONNECTION_GONE,     /* the library is about to forget it */
} cgw_connection_state;

/* The body of an event stream, or of a large response. */
typedef struct {
    cgw_worker *worker;
    struct cgw_connection *connection;
    cgw_output unsent;
    cgw_unread unread;
    size_t offset;  /* how much of `unsent` the library has taken */
    bool ends;      /* after `unsent` */
    int64_t cut_ms; /* not 0: its reader was too slow, and the connection closes by then */
} cgw_body;

typedef struct cgw_connection {
    cgw_watch watch;
    cgw_http_transport transport;
    cgw_shard *shard;
    cgw_mhd_connection *mhd;
    const void *pool; /* where the fast path saw the library read to first; only for a prefetch */
    cgw_connection_state state;
    int fd; /* -1 once a WebSocket has taken it */
    int64_t deadline_ms;
    cgw_timer timer;
    bool peer_closed, abandoned;
    bool may_be_closed; /* by the library, which has not freed it yet */
    bool is_excess;     /* over its address's limit, so it has only a moment to send a request */
    cgw_list in_answered, in_visited;
    cgw_input input;
    cgw_tls tls; /* the fast path's. The library frees the session, if it has the connection at the end */

    /* Of the current request. The texts live in the library's pool. */
    struct {
        cgw_buf body;
        cgw_status status; /* set once the body is being discarded */
        size_t discarded;
        cgw_buf early;                /* frames that a WebSocket client sent before the 101 */
        const cgw_protocol *protocol; /* once one has it */
        const char *origin;           /* an allowed one, for CORS */
        const char *callback;         /* JSONP */
        bool may_be_event_source;     /* a GET, or another request for a stream */
        bool secure;                  /* see cgw_head_is_secure */
        bool lingers; /* the peer may still be sending when the response ends, so the close must linger */
        bool answers_half_closed; /* it has no deliveries to lose, so a peer that may have left is answered */
        bool owns_share; /* the connection is a proxy's, and `share` is that of this request's client */
        int descriptors; /* taken beside the socket's: for a file, or for a relay */
        cgw_body *stream;
        cgw_request *opening; /* who asked for the library's upgrade, if this request is one */
    } request;

    struct in6_addr peer;
    cgw_share *share; /* of the address that it counts against, or NULL */
    cgw_list in_worker;
    cgw_chore chore;
} cgw_connection;

/* Takes `fd`, which the caller then watches. The caller has taken its descriptor from descriptors.h, and
 * those of a relay, which the connection keeps in case its first request is an upgrade. */
cgw_connection *cgw_connection_new(cgw_worker *worker, int fd, const struct in6_addr *peer);
/* Gives back its descriptors, but leaves the socket open. The library must not have the connection. */
void cgw_connection_free(cgw_connection *connection);
/* Closes the socket of a NEW one, and frees it. */
void cgw_connection_close_new(cgw_connection *connection);
/* Closes or abandons each, so that none is suspended when the daemons stop. */
void cgw_connections_close(cgw_worker *worker);

/* Counts it against its peer's address, unless that is done. False, and it is in excess, if that has no room.
 */
bool cgw_connection_count(cgw_connection *connection);
/* Also starts the deadline of that state afresh. */
void cgw_connection_set_state(cgw_connection *connection, cgw_connection_state state);
/* The epoll events of its socket. A NEW or PARKED one only records them. */
void cgw_connection_note_events(cgw_connection *connection, uint32_t events);
/* Suspends it. From the library's `request` or a cgw_body_reader only. */
void cgw_connection_hold(cgw_connection *connection);
/* It has something to write. Resumes it if it is suspended. */
void cgw_connection_resume(cgw_connection *connection);
/* After the run of its shard that it was to be first in. */
void cgw_connection_end_visit(cgw_connection *connection);
/* Has the library close it, whatever it is doing. */
void cgw_connection_abandon(cgw_connection *connection);
/* The same for a suspended one whose peer has left. Its session hears at once, and the rest is a chore. */
void cgw_connection_abandon_soon(cgw_connection *connection);
void cgw_connection_free_body(cgw_connection *connection);
/* Makes sure that the request has taken `count` descriptors. If they ran out, refuses it and returns false.
 */
bool cgw_connection_needs_descriptors(cgw_connection *connection, int count);
/* As the library closes it: gives the peer time to read the response, unless it has left. */
void cgw_connection_linger(cgw_connection *connection);

/* An empty one. Freeing accepts NULL, and may come after the connection's end. */
cgw_body *cgw_body_new(cgw_connection *connection);
void cgw_body_free(void *body);

/* Queues a response, with the headers that all of ours share, while the request is being handled or is held.
 * Takes `response`, which may be NULL if the library could not make it. */
void cgw_respond(cgw_connection *connection, int status, cgw_response *response, const char *content_type);
/* In plain text. */
void cgw_respond_refusal(cgw_connection *connection, cgw_status refusal);
/* Sends the request to its session, and holds the connection unless `output` has answered by then. */
void cgw_respond_by_protocol(cgw_connection *connection, cgw_request *request,
                             bool (*output)(cgw_http_transport *transport, cgw_output *output));

/* One of cgw_mhd_handlers. */
void cgw_connection_on_completed(cgw_connection *connection, bool is_answered);
