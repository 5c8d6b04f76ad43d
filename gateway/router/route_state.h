/* route_state.h: the inside of the router, and of each configured route while the gateway runs: its sources
 * of messages, its waiting publishes and its health. Router thread only. Private to router/. */
#pragma once

#include "base/timer.h"
#include "broker/driver.h"
#include "cluster/cluster.h"
#include "history/store.h"
#include "router/attempts.h"

typedef struct cgw_router cgw_router;
typedef struct cgw_source cgw_source;

/* Whether a session has a subscribe that waits for links, or that has just run out of time. */
typedef struct {
    size_t feeds;     /* that have not yet been up or refused */
    int64_t until_ms; /* set when one of those leaves */
} cgw_link_wait;

struct cgw_router {
    cgw_ipc *ipc;
    cgw_store *store;
    cgw_broker_driver *driver;
    cgw_config *config;
    cgw_moment now;
    cgw_timers timers;
    cgw_map routes;      /* by route id */
    cgw_map subscribers; /* by cgw_subscriber_key */
    struct cgw_converter *converter;
    struct cgw_publisher *publisher;
    struct cgw_own_topic *events;
    struct cgw_history_turns *turns;
    cgw_cluster *cluster;
    cgw_histories histories;
    cgw_timer outage_timer; /* runs while some broker has `unready_after` */
    cgw_attempts attempts;
    uint64_t last_delivery;
    cgw_link_wait link_waits[1024]; /* by a hash of the session; a collision only keeps a spare link */
};

typedef struct {
    cgw_router *router;
    uint64_t id;
    const cgw_route *route; /* in the router's current configuration */
    cgw_route_stats *stats;
    cgw_source *standing; /* of a standing route, or of a local one with a history */
    cgw_source *replies;  /* of a reply route */
    cgw_map on_demand;    /* sources, by address and selector */
    cgw_list publishes;   /* that wait for its reply queue */
    size_t sources_up, sources_failing;
    cgw_list spares;     /* sources on demand that are kept for a subscribe's retry, oldest first */
    bool usable;         /* its broker is connected, and can do what the route asks */
    bool has_new_fault;  /* since its health was last updated */
    uint64_t last_fault; /* a hash, so that a fault that goes on is logged once */
} cgw_route_state;

static inline int64_t cgw_router_now_ms(const cgw_router *router)
{
    return router->now.us / 1000;
}

static inline void cgw_router_after(cgw_router *router, cgw_timer *timer, int64_t delay_ms)
{
    cgw_timer_hasten(&router->timers, timer, cgw_router_now_ms(router) + delay_ms);
}

/* Sends a worker the OUTCOME of its request. */
static inline void cgw_router_answer(cgw_router *router, unsigned worker, uint64_t ticket, cgw_status status)
{
    cgw_mailbox_post(router->ipc->workers[worker], CGW_NEW_ROUTER_EVENT(CGW_EVENT_OUTCOME, ticket, status));
}

/* Whether some worker is too far behind to take more deliveries. */
bool cgw_router_is_congested(const cgw_router *router);

/* What a client is told of a fault that waiting does not fix. The code is 0 for any other. */
cgw_status cgw_status_of_fault(const cgw_fault *fault);
/* Keeps the fault as the route's last error, and logs it unless it is a repeat. */
void cgw_route_state_fault(cgw_route_state *state, const cgw_fault *fault);
void cgw_route_state_update_health(cgw_route_state *state);
