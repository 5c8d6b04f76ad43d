/* connection.h: one HTTP connection. libmicrohttpd neither times out a suspended connection nor sees its peer
 * leave, so the worker watches every socket itself, and keeps all the deadlines. */
#pragma once

#include "http/shard.h"
#include "http/transport.h"

#define CGW_CONNECTION_EVENTS (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET)

typedef enum {
    CGW_CONNECTION_NEW,    /* its first request head has not all come, so it has no shard yet */
    CGW_CONNECTION_IDLE,   /* between requests */
    CGW_CONNECTION_PARKED, /* the same, and suspended */
    CGW_CONNECTION_READING,
    CGW_CONNECTION_HELD, /* suspended */
    CGW_CONNECTION_WRITING,
    CGW_CONNECTION_UPGRADED, /* suspended, while a WebSocket uses its TLS session */
    CGW_CONNECTION_GONE,     /* the library is about to forget it */
} cgw_connection_state;

typedef struct cgw_connection {
    cgw_watch watch;
    cgw_http_transport transport;
    cgw_shard *shard;
    struct MHD_Connection *mhd;
    cgw_connection_state state;
    int fd;
    int64_t deadline_ms;
    cgw_timer timer;
    bool peer_closed, abandoned;
    bool may_be_closed;   /* by the library, which has not freed it yet */
    int64_t unread_bytes; /* 0 once the requests that were read add up to all that the peer is known to have
                            sent */
    cgw_list in_answered;

    /* Of the current request. The texts live in the library's pool. */
    struct {
        cgw_buf body;
        cgw_refusal refusal; /* once the body is being discarded */
        size_t discarded;
        cgw_buf early;        /* frames of a WebSocket client that did not wait for its answer */
        const char *origin;   /* an allowed one, for CORS */
        const char *callback; /* JSONP */
        bool secure, lingers;
        bool answers_half_closed; /* its answer comes soon and has no deliveries, so a peer that may have left
                          gets it too */
        struct cgw_event_stream *stream;
    } request;

    struct in6_addr peer;
    cgw_list in_worker;
} cgw_connection;

static inline struct in6_addr cgw_mapped_address(struct in_addr v4)
{
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(mapped.s6_addr + 12, &v4, sizeof v4);
    return mapped;
}

/* Takes `fd`. */
void cgw_connection_adopt(cgw_worker *worker, int fd, const struct in6_addr *peer);
/* For one that the library does not have. The first closes its socket, too. */
void cgw_connection_close_new(cgw_connection *connection);
void cgw_connection_free(cgw_connection *connection);
/* Readies all for cgw_shards_free. */
void cgw_connections_close(cgw_worker *worker);

bool cgw_connection_is_suspended(const cgw_connection *connection);
void cgw_connection_set_state(cgw_connection *connection, cgw_connection_state state);
/* From the library's request handler or content reader only. */
void cgw_connection_hold(cgw_connection *connection);
/* It has something to write. Resumes it if it is suspended. */
void cgw_connection_resume(cgw_connection *connection);
/* Has the library close it, whatever it is doing. */
void cgw_connection_abandon(cgw_connection *connection);
void cgw_connection_free_body(cgw_connection *connection);
/* Returns a duplicate of the socket that the worker does not watch, or -1. */
int cgw_connection_detach(cgw_connection *connection);

/* The library's callbacks. */
void cgw_connection_on_change(void *shard, struct MHD_Connection *mhd, void **context,
                              enum MHD_ConnectionNotificationCode change);
void cgw_connection_on_completed(void *unused, struct MHD_Connection *mhd, void **context,
                                 enum MHD_RequestTerminationCode how);
