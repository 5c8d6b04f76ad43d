/* manager_state.h: the inside of a session manager: one worker's indexes of all that the modules of core/
 * keep for it. Private to core/, and to that worker's thread. */
#pragma once

#include "base/clock.h"
#include "base/list.h"
#include "base/map.h"
#include "base/timer.h"
#include "core/interface.h"
#include "ipc/cluster_events.h"
#include "ipc/ipc.h"
#include "ipc/worker_admin.h"
#include "ipc/worker_auth.h"
#include "ipc/worker_worker.h"

enum {
    CGW_ENDED_KEPT = 1000,
    CGW_TURN_WORK = 10000, /* a few milliseconds */
};

typedef struct {
    char *json; /* its report, as text because that is small */
    char *user;
    struct in6_addr address;
} cgw_ended_session;

struct cgw_session_manager {
    const cgw_now *now;
    cgw_ipc *ipc;
    unsigned worker;
    cgw_worker_stats *stats;
    cgw_config *config;
    cgw_route_stats **route_stats; /* by the route's index */
    cgw_timers timers;
    uint64_t last_id; /* of tickets, feeds and the like */

    cgw_map sessions;            /* by id */
    cgw_map feeds, shared_feeds; /* by id, and by what they carry */
    cgw_map throttles;           /* by session and feed */
    /* By ticket: whatever waits for another thread's answer. */
    cgw_map operations, publishes, replays, rechecks;

    struct cgw_revocations *revocations;
    cgw_map watchers; /* of presence, by room */
    cgw_presence_changes presence_changes;

    cgw_list live;     /* sessions, oldest first */
    cgw_list ready;    /* sessions with something to flush */
    cgw_list runnable; /* operations whose wait is over */
    cgw_list yielded;  /* operations that go on in the next turn */
    cgw_list searches; /* an operator's, the one under way first */
    size_t live_count;
    /* The subscriptions, bindings and routes that this turn has made, freed or looked at, and the like. What
     * can wait for the next turn does so past CGW_TURN_WORK. */
    size_t work;
    cgw_list *unchecked; /* in `live`: the first session that has yet to follow the last reload */
    int64_t publishing_bytes;

    int64_t shed_asked_ms;
    struct {
        bool begun;
        cgw_timer timer;
        int64_t began_ms, step_us;
        size_t released;
    } drain;
    struct {
        cgw_ended_session ring[CGW_ENDED_KEPT];
        size_t total;
    } ended;
};

static inline bool cgw_turn_is_spent(const cgw_session_manager *manager)
{
    return manager->work >= CGW_TURN_WORK;
}

/* Counts memory that only this worker holds against limits.total_queued, or gives it back. */
static inline void cgw_count_queued(cgw_session_manager *manager, int64_t bytes)
{
    cgw_count_own(&manager->ipc->queued[manager->worker], bytes);
    cgw_count(&cgw_stats.queued_bytes, bytes);
}

#define CGW_NOT_THE_CLUSTER ((cgw_status){403, "this address is reserved for the gateways"})
#define CGW_STOPPING ((cgw_status){503, "the gateway is stopping"})

/* Posts a request from this worker: its kind, its id, and the member of cgw_router_request that it needs. */
#define CGW_ASK_ROUTER(manager, kind, ...) \
    cgw_mailbox_post((manager)->ipc->router, CGW_NEW_ROUTER_REQUEST(kind, (manager)->worker, __VA_ARGS__))
