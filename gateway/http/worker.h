/* worker.h: the state of one worker thread: its epoll, its timers, its connections and its sessions. Only
 * that thread uses it, but for `is_drained`. server.c makes it and runs its loop. */
#pragma once

#include <sys/epoll.h>

#include "base/list.h"
#include "base/timer.h"
#include "http/send_batch.h"
#include "protocol/protocols.h"

/* The callback for a descriptor in the worker's epoll, embedded in the descriptor's owner. `ready` may free
 * no other watch, as later events of the same turn may name it. */
typedef struct cgw_watch {
    void (*ready)(struct cgw_watch *watch, uint32_t events);
    uint8_t newcomer_requests; /* how many are left; while any is, its socket is in `newcomers_epoll` */
} cgw_watch;

/* A connection is a newcomer for as many requests as it takes to join by Bayeux: a handshake, a subscribe and
 * two connects. An epoll reports in order of arrival, so in a single one the others would wait behind a
 * crowd. */
enum { CGW_NEWCOMER_REQUESTS = 4 };

typedef struct cgw_worker {
    cgw_host host;
    cgw_ipc *ipc;
    unsigned index;
    cgw_worker_stats *stats;
    cgw_config *config;
    cgw_timers timers;
    int epoll, newcomers_epoll; /* the first watches the second */
    unsigned fast_path;         /* the flags from cgw_fast_path_choose; 0 if it is off */
    cgw_send_batch *batch;
    struct cgw_frame_reader *spare_reader; /* see frames.h */
    cgw_output deflated;                   /* scratch, for one compressed frame at a time */

    int wake_fd;
    bool has_events;
    cgw_event *unread; /* taken from the mailbox, and left for the next turn */

    struct cgw_listener *listener; /* the first worker's only */
    struct cgw_shards *shards;
    cgw_map transports; /* by id */
    uint64_t last_transport;
    cgw_list connections, websockets, lingerers;
    size_t owed_responses;     /* that are held or being written */
    size_t excess_connections; /* over their address's limit, and waiting for their 429 */
    size_t upload_bytes;       /* of request bodies and WebSocket messages that are still coming */
    struct {
        int64_t bytes;
        cgw_list grown, counted; /* the second has the oldest first */
        cgw_map messages;
    } unsent; /* see unread.h */

    bool stopped;
    atomic_bool is_drained; /* any thread */
} cgw_worker;

/* `operation` is one of epoll_ctl's. */
static inline bool cgw_worker_watch(cgw_worker *worker, int operation, int fd, uint32_t events,
                                    cgw_watch *watch)
{
    int epoll = watch && watch->newcomer_requests ? worker->newcomers_epoll : worker->epoll;
    return epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.ptr = watch}}) == 0;
}

/* After a newcomer's last request, moves its socket, which is watched for `events`, to the worker's own
 * epoll. */
static inline void cgw_worker_count_request(cgw_worker *worker, int fd, uint32_t events, cgw_watch *watch)
{
    if (!watch->newcomer_requests || --watch->newcomer_requests)
        return;
    if (cgw_worker_watch(worker, EPOLL_CTL_ADD, fd, events, watch))
        epoll_ctl(worker->newcomers_epoll, EPOLL_CTL_DEL, fd, NULL);
    else
        watch->newcomer_requests = 1;
}

/* How many more descriptors a WebSocket needs: without the fast path, the library relays TLS through a pair.
 */
static inline int cgw_relay_descriptors(const cgw_worker *worker)
{
    return worker->config->tls.cert && !worker->fast_path ? 2 : 0;
}

/* Whether unfinished uploads are within the worker's share of limits.total_queued. One always fits. */
static inline bool cgw_worker_takes_uploads(const cgw_worker *worker)
{
    size_t share = (size_t)worker->config->limits.total_queued / worker->ipc->worker_count;
    return worker->upload_bytes <= share + cgw_request_size_max(worker->config);
}
