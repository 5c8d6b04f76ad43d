/* worker.h: one thread, its epoll, its connections and its hub. A turn of its loop notes what is ready, reads
 * letters and requests, lets the hub fan out, and only then writes: so a burst shares its responses. */
#pragma once

#include <sys/epoll.h>

#include "base/list.h"
#include "base/map.h"
#include "base/timer.h"
#include "bayeux/hub.h"

/* A descriptor's owner embeds one. `ready` may free no other watch, as later events may name it. */
typedef struct cgw_watch {
    void (*ready)(struct cgw_watch *watch, uint32_t events);
} cgw_watch;

typedef struct cgw_worker {
    cgw_hub_host host;
    cgw_hub *hub;
    cgw_post *post;
    unsigned index;
    cgw_worker_stats *stats;
    cgw_config *config;
    cgw_timers timers;
    int epoll;

    int mail_fd;
    bool has_mail;
    cgw_letter *unread;

    struct cgw_listener *listener; /* the first worker's only */
    struct cgw_shards *shards;
    cgw_map transports; /* by id */
    uint64_t last_transport;
    cgw_list connections, websockets, lingerers;
    size_t owed_responses; /* that are held or being written */
    size_t upload_bytes;   /* of request bodies and WebSocket messages that are still coming */

    bool draining, stopped;
    atomic_bool is_drained; /* any thread */
} cgw_worker;

/* Holds `config`. On failure returns NULL and fills `err`. */
cgw_worker *cgw_worker_new(cgw_config *config, cgw_post *post, unsigned index, cgw_error *err);
/* Until a STOP letter. */
void cgw_worker_run(cgw_worker *worker);
/* Accepts NULL or a half-built worker. */
void cgw_worker_free(cgw_worker *worker);

/* `operation` is one of epoll_ctl's. */
bool cgw_worker_watch(cgw_worker *worker, int operation, int fd, uint32_t events, cgw_watch *watch);

/* The largest request body or WebSocket message. It is well above limits.message_size, so that a message that
 * is too large gets a Bayeux refusal: after an HTTP error, Faye would send it again without end. */
static inline size_t cgw_request_size_max(const cgw_config *config)
{
    return 2 * (size_t)config->limits.message_size + (64 << 10);
}

/* Whether a request that has begun to come may go on. There is always room for one. */
static inline bool cgw_worker_takes_uploads(const cgw_worker *worker)
{
    size_t share = (size_t)worker->config->limits.total_queued / worker->post->worker_count;
    return worker->upload_bytes <= share + cgw_request_size_max(worker->config);
}
