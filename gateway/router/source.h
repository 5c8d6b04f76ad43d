/* source.h: the router's own state. A lane is one route at run time. A tap is one source of its messages: an
 * inlet, a history, or both. A feeder passes a tap's messages to one feed of a worker. Private to router/. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "base/timer.h"
#include "router/attempts.h"
#include "router/router.h"

typedef struct cgw_tap cgw_tap;

struct cgw_router {
    cgw_post *post;
    cgw_store *store;
    cgw_wire *wire;
    cgw_config *config;
    cgw_moment now;
    cgw_timers timers;
    cgw_map lanes;   /* by route id */
    cgw_map feeders; /* by cgw_feed_key */
    struct cgw_intake *intake;
    struct cgw_courier *courier;
    cgw_attempts attempts;
    uint64_t last_delivery;
};

typedef struct {
    cgw_router *router;
    uint64_t id;
    const cgw_route *route; /* in the router's current snapshot */
    cgw_route_stats *stats;
    cgw_tap *standing;  /* of a standing route, or of a local one with a history */
    cgw_tap *replies;   /* of a reply route */
    cgw_map on_demand;  /* taps, by address and selector */
    cgw_list publishes; /* that wait for its history or its reply queue */
    size_t taps_up, taps_failing;
    bool usable;         /* its broker is connected, and can do what the route asks */
    uint64_t last_fault; /* a hash, so that a fault that goes on is logged once */
} cgw_lane;

typedef struct {
    uint64_t id, worker;
} cgw_feeder_key;

typedef struct {
    cgw_feeder_key key;
    cgw_tap *tap;
    cgw_list in_tap;
    char *channel; /* NULL on a standing tap */
    bool was_up;
    bool skipped; /* its worker had no room, and has not been told yet */
} cgw_feeder;

typedef struct {
    cgw_consumer_calls consumer;
    size_t feeder_size; /* a kind may extend cgw_feeder */
    /* All of these may be NULL. */
    void (*joined)(cgw_feeder *feeder);
    void (*leaving)(cgw_feeder *feeder, uint64_t sent_through);
    bool (*lingers)(const cgw_tap *tap); /* whether it must stay open without a feeder */
    cgw_cursor (*position)(const cgw_tap *tap);
    void (*closing)(cgw_tap *tap);
} cgw_tap_kind;

/* The first member of each kind's own struct. */
struct cgw_tap {
    cgw_consumer consumer;
    const cgw_tap_kind *kind;
    cgw_lane *lane;
    cgw_inlet *inlet;
    cgw_buf key; /* in `on_demand` */
    cgw_list feeders;
    enum { CGW_TAP_STARTING, CGW_TAP_UP, CGW_TAP_FAILING } state;
    cgw_refusal refusal; /* while it fails in a way that waiting does not cure */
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

/* What a client is told of a fault that waiting does not cure. The code is 0 for any other. */
cgw_refusal cgw_refusal_of_fault(const cgw_fault *fault);
/* Keeps the fault as the route's last error, and logs it unless it is a repeat. */
void cgw_lane_fault(cgw_lane *lane, const cgw_fault *fault);
void cgw_lane_update_health(cgw_lane *lane);

/* Sets up the common part of a zeroed tap. */
void cgw_tap_init(cgw_tap *tap, const cgw_tap_kind *kind, cgw_lane *lane);
void cgw_tap_open_inlet(cgw_tap *tap, const cgw_terminus *terminus);
/* Each tells the feeders if it is news. `gap`: messages may have been missed while it was down. */
void cgw_tap_set_up(cgw_tap *tap, bool gap);
void cgw_tap_set_down(cgw_tap *tap, const cgw_fault *fault);
void cgw_tap_settle(cgw_tap *tap, cgw_receipt *receipt, cgw_settlement how);
void cgw_tap_nudge(cgw_tap *tap);
/* Refuses its feeders, and frees it. Accepts NULL. */
void cgw_tap_close(cgw_tap *tap);

/* Adds the feeder that a WANT letter asks for, and answers the letter. */
void cgw_tap_add_feeder(cgw_tap *tap, cgw_letter *want);
/* `sent_through` is the UNWANT letter's. The tap may close. */
void cgw_tap_remove_feeder(cgw_feeder *feeder, uint64_t sent_through);
/* Closes a tap on demand that has no feeder, unless it lingers. */
void cgw_tap_close_if_unused(cgw_tap *tap);
void cgw_feeder_tell(cgw_feeder *feeder, cgw_feed_state state, bool gap);
void cgw_feeder_refuse(cgw_router *router, cgw_feeder_key key, cgw_refusal refusal);
/* Tells every feeder that the broker may have discarded messages here. */
void cgw_tap_tell_gap(cgw_tap *tap);
/* Delivers a topic's message, unless the worker has no room: then returns false, and the feeder is `skipped`
 * until cgw_feeder_catch_up succeeds. */
bool cgw_feeder_offer(cgw_feeder *feeder, cgw_message *message);
/* Tells a skipped feeder of its gap once there is room. False while there is none. */
bool cgw_feeder_catch_up(cgw_feeder *feeder);
