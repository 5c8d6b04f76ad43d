/* source.h: the router's own state. A route is one route at run time. A source is one source of its messages:
 * a receiver, a history, or both. A subscriber passes a source's messages to one feed of a worker. Private to
 * router/. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/timer.h"
#include "router/attempts.h"
#include "router/router.h"

typedef struct cgw_source cgw_source;

struct cgw_router {
    cgw_ipc *ipc;
    cgw_store *store;
    cgw_broker_driver *driver;
    cgw_config *config;
    cgw_moment now;
    cgw_timers timers;
    cgw_map routes;      /* by route id */
    cgw_map subscribers; /* by cgw_feed_key */
    struct cgw_converter *converter;
    struct cgw_publisher *publisher;
    cgw_attempts attempts;
    uint64_t last_delivery;
};

typedef struct {
    cgw_router *router;
    uint64_t id;
    const cgw_route *route; /* in the router's current snapshot */
    cgw_route_stats *stats;
    cgw_source *standing; /* of a standing route, or of a local one with a history */
    cgw_source *replies;  /* of a reply route */
    cgw_map on_demand;    /* sources, by address and selector */
    cgw_list publishes;   /* that wait for its history or its reply queue */
    size_t sources_up, sources_failing;
    bool usable;         /* its broker is connected, and can do what the route asks */
    uint64_t last_fault; /* a hash, so that a fault that goes on is logged once */
} cgw_route_state;

typedef struct {
    uint64_t id, worker;
} cgw_subscriber_key;

typedef struct {
    cgw_subscriber_key key;
    cgw_source *source;
    cgw_list in_source;
    char *channel; /* NULL on a standing source */
    bool was_up;
    bool skipped; /* its worker had no room, and has not been told yet */
} cgw_source_subscriber;

typedef struct {
    cgw_consumer_calls consumer;
    size_t subscriber_size; /* a kind may extend cgw_source_subscriber */
    /* All of these may be NULL. */
    void (*joined)(cgw_source_subscriber *subscriber);
    void (*leaving)(cgw_source_subscriber *subscriber, uint64_t sent_through);
    bool (*lingers)(const cgw_source *source); /* whether it must stay open without a subscriber */
    cgw_cursor (*position)(const cgw_source *source);
    void (*closing)(cgw_source *source);
} cgw_source_kind;

/* The first member of each kind's own struct. */
struct cgw_source {
    cgw_consumer consumer;
    const cgw_source_kind *kind;
    cgw_route_state *owner;
    cgw_receiver *receiver;
    cgw_buf key; /* in `on_demand` */
    cgw_list subscribers;
    enum { CGW_SOURCE_STARTING, CGW_SOURCE_UP, CGW_SOURCE_FAILING } state;
    cgw_status refusal; /* while it fails in a way that waiting does not fix */
};

/* The most messages that one link may have on their way. */
enum { CGW_CREDIT_WINDOW = 1000 };
/* Nobody says when a worker has room again, so the router asks this often. */
enum { CGW_ROOM_POLL_MS = 10 };

static inline int64_t cgw_router_now_ms(const cgw_router *router)
{
    return router->now.us / 1000;
}

static inline void cgw_router_after(cgw_router *router, cgw_timer *timer, int64_t delay_ms)
{
    cgw_timer_hasten(&router->timers, timer, cgw_router_now_ms(router) + delay_ms);
}

/* Whether some worker is too far behind to take more deliveries. */
bool cgw_router_is_congested(const cgw_router *router);

/* What a client is told of a fault that waiting does not fix. The code is 0 for any other. */
cgw_status cgw_status_of_fault(const cgw_fault *fault);
/* Keeps the fault as the route's last error, and logs it unless it is a repeat. */
void cgw_route_state_fault(cgw_route_state *state, const cgw_fault *fault);
void cgw_route_state_update_health(cgw_route_state *state);

/* Sets up the common part of a zeroed source. */
void cgw_source_init(cgw_source *source, const cgw_source_kind *kind, cgw_route_state *state);
void cgw_source_open_receiver(cgw_source *source, const cgw_terminus *terminus);
/* Each tells the subscribers if it is news. `gap`: messages may have been missed while it was down. */
void cgw_source_set_up(cgw_source *source, bool gap);
void cgw_source_set_down(cgw_source *source, const cgw_fault *fault);
void cgw_source_settle(cgw_source *source, cgw_delivery_tag *tag, cgw_settlement how);
void cgw_source_offer_credit(cgw_source *source);
/* Refuses its subscribers, and frees it. Accepts NULL. */
void cgw_source_close(cgw_source *source);

/* Adds the subscriber that a WANT event asks for, and answers the event. */
void cgw_source_add_subscriber(cgw_source *source, cgw_event *want);
/* `sent_through` is the UNWANT event's. The source may close. */
void cgw_source_remove_subscriber(cgw_source_subscriber *subscriber, uint64_t sent_through);
/* Closes a source on demand that has no subscriber, unless it lingers. */
void cgw_source_close_if_unused(cgw_source *source);
void cgw_subscriber_tell(cgw_source_subscriber *subscriber, cgw_feed_state state, bool gap);
void cgw_subscriber_refuse(cgw_router *router, cgw_subscriber_key key, cgw_status refusal);
/* Tells every subscriber that the broker may have discarded messages here. */
void cgw_source_tell_gap(cgw_source *source);
/* Delivers a topic's message, unless the worker has no room: then returns false, and the subscriber is
 * `skipped` until cgw_subscriber_catch_up succeeds. */
bool cgw_subscriber_offer(cgw_source_subscriber *subscriber, cgw_message *message);
/* Tells a skipped subscriber of its gap once there is room. False while there is none. */
bool cgw_subscriber_catch_up(cgw_source_subscriber *subscriber);
