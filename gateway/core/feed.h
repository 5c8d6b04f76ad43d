/* feed.h: a feed is one worker's subscription to one source of messages at the router. The worker's sessions
 * share the feed of a topic, so the router's work does not grow with them; each has its own for a queue. A
 * feed lasts as long as a subscription is bound to it. Private to core/. */
#pragma once

#include "core/session_state.h"

typedef struct {
    cgw_session_manager *manager;
    uint64_t id, route_id;
    const cgw_route *route; /* NULL once a reload has removed it */
    cgw_route_stats *stats;
    size_t refs;
    cgw_buf key;
    int64_t bytes; /* that it counts against limits.total_subscribed */
    bool asked_router, on_demand;

    bool up, was_up;
    cgw_status status;   /* why waiting for it is useless */
    cgw_cursor position; /* with a history: the last message that came, or went by */
    cgw_timer late;      /* while it has subscribers and has never been up: see cgw_binding_start */
    cgw_list waiters;    /* subscribes that wait for it to be up */

    cgw_map subscriber_sets; /* by the name or pattern subscribed to */
    size_t pattern_count;
    struct { /* the last round of positions.c */
        int64_t ms;
        uint64_t sequence;
        cgw_timer timer;
    } round;

    /* For a queue only. */
    cgw_terms terms;
    char consumer[CGW_SESSION_ID_LEN + 1]; /* the id of its one session */
    bool flowing;                          /* the router hands it messages */
    uint64_t sent_through;                 /* the last delivery that went to its client */
    uint64_t *unsettled;                   /* the deliveries that its client has yet to settle */
    size_t unsettled_count;
} cgw_feed;

/* Returns a new reference to the feed, which it finds or makes. `channel` and `target` count only for a route
 * whose links open on demand. */
cgw_feed *cgw_feed_open(cgw_session *session, const cgw_route *route, const char *channel,
                        const cgw_target *target, cgw_terms terms);
/* Once it has no reference left: see cgw_binding_unref_feed. */
void cgw_feed_free(cgw_feed *feed);
/* The router has forgotten it, so later subscriptions get a new one. */
void cgw_feed_retire(cgw_feed *feed);
/* Points each feed at its route in the manager's new configuration. */
void cgw_feeds_follow_config(cgw_session_manager *manager);
/* A new handle of one of the feed's messages, for the caller to unref. */
cgw_message_handle *cgw_feed_handle_of(const cgw_feed *feed, cgw_message *message);

/* A queue's feed starts paused, so that it takes nothing from the broker until a client can be handed it. */
void cgw_feed_pause(cgw_feed *feed, bool paused);
/* With a `ticket` that is not 0, the router answers with an outcome. */
void cgw_feed_settle(cgw_session_manager *manager, uint64_t feed, uint64_t delivery, cgw_settlement how,
                     uint64_t ticket);
/* Whether the client has this delivery to settle. */
bool cgw_feed_awaits_settling(const cgw_feed *feed, uint64_t delivery);
