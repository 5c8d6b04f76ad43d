/* ipc.h: the mailbox of every thread. Made before the threads start, and freed after all have ended. */
#pragma once

#include "base/buf.h"
#include "config/config.h"
#include "ipc/audit.h"
#include "ipc/mailbox.h"
#include "ipc/revocation_events.h"
#include "ipc/shares.h"
#include "ipc/web_feeds.h"
#include "ipc/worker_router.h"

/* How many bytes of deliveries may wait for one worker. */
enum { CGW_WORKER_BACKLOG_MAX = 32 << 20 };
/* How many requests may wait for the thread that keeps the revocations. */
enum { CGW_REVOCATION_REQUESTS_MAX = 10000 };
#define CGW_KEEPER_BUSY ((cgw_status){503, "too many revocations are waiting"})

typedef struct {
    cgw_mailbox *router, *auth, *admin, *revocations, *websub;
    unsigned worker_count;
    cgw_mailbox *workers[CGW_WORKERS_MAX];
    cgw_counter backlog[CGW_WORKERS_MAX]; /* bytes of deliveries posted and not yet freed */
    cgw_counter revocation_requests;      /* posted and not yet freed */
    /* A second mailbox of each worker, and of the router, to be read sooner or later than the first. When it
     * stops being empty, the first gets a WAKE event. */
    cgw_mailbox *revocation_changes[CGW_WORKERS_MAX], *events_topic;
    cgw_audit *audit;
    cgw_web_feeds *web_feeds;
    cgw_counter web_feed_events; /* posted and not yet freed */
    char instance[128];          /* the gateway's name; set before the threads start */

    /* What the workers share in order to keep the limits of the whole gateway. */
    cgw_counter queued[CGW_WORKERS_MAX]; /* bytes of the messages in each worker's session queues */
    cgw_counter sessions;
    cgw_counter session_allowance;
    cgw_counter subscribed_bytes;
    cgw_shares *shares;
} cgw_ipc;

cgw_ipc *cgw_ipc_new(unsigned worker_count);
void cgw_ipc_free(cgw_ipc *ipc);

/* Any thread. Nobody is told when room returns: ask again a little later. */
bool cgw_ipc_has_room(const cgw_ipc *ipc, unsigned worker);
/* Any thread. Posts an event whose `bytes` count against the worker's room until it is freed. */
void cgw_ipc_post_weighed(cgw_ipc *ipc, unsigned worker, cgw_event *event, size_t bytes);
/* Any thread. Posts a DELIVER with a new reference to `message`, whether or not there is room. */
void cgw_ipc_deliver(cgw_ipc *ipc, unsigned worker, uint64_t feed, cgw_message *message, uint64_t delivery);
/* Any thread. Takes a cgw_revocation_request, and posts it unless too many are waiting. */
bool cgw_ipc_ask_keeper(cgw_ipc *ipc, cgw_event *request);
