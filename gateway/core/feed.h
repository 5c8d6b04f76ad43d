/* feed.h: this worker's interest in one source of messages. Sessions share the feed of a topic;
 * each has its own for a queue. A feed lasts as long as a subscription covers it. */
#pragma once

#include "core/session.h"

/* One subscription's part in one feed. A pattern has one for each route that it overlaps. */
typedef struct cgw_cover {
    cgw_list in_audience;
    cgw_session *session; /* NULL until the subscribe has succeeded */
    struct cgw_replay *replay;
    bool overlapped; /* an earlier subscription of the session may take the same messages */
    uint64_t since;  /* with a history: it takes the sequences after this one */
    cgw_feed *feed;
    struct cgw_audience *audience;
    struct cgw_subscription *subscription;
    struct cgw_cover *next;
} cgw_cover;

struct cgw_feed {
    cgw_hub *hub;
    uint64_t id, route_id;
    const cgw_route *route; /* NULL once a reload has removed it */
    cgw_route_stats *stats;
    size_t holds;
    cgw_buf key;
    bool asked_router;

    bool up, was_up;
    cgw_refusal refusal; /* why waiting for it is useless */
    cgw_cursor position; /* with a history: the last message that came, or went by */
    cgw_list waiters;    /* exchanges */

    cgw_map audiences; /* by the name or pattern subscribed to */
    size_t pattern_count;

    char taker[CGW_CLIENT_ID_LEN + 1]; /* for a queue */
    uint64_t *by_hand;                 /* the deliveries that its client has yet to settle */
    size_t by_hand_count;
    uint64_t sent_through; /* the last delivery that went to its client */
    bool flowing;          /* the router hands it messages */
};

/* Finds or makes the feed. `channel` and `target` count only for a route whose links open on demand. */
cgw_feed *cgw_feed_hold(cgw_session *session, const cgw_route *route, const char *channel,
                        const cgw_target *target);
void cgw_feed_release(cgw_feed *feed);
/* The router has forgotten it, so later subscriptions get a new one. */
void cgw_feed_retire(cgw_feed *feed);
/* Points each feed at its route in the hub's new configuration. */
void cgw_feeds_follow_config(cgw_hub *hub);

/* A queue's feed starts paused, so that it takes nothing from the broker until a client can be handed it. */
void cgw_feed_pause(cgw_feed *feed, bool paused);
/* With a `ticket` that is not 0, the router answers with an outcome. */
void cgw_feed_settle(cgw_hub *hub, uint64_t feed, uint64_t delivery, cgw_settlement how, uint64_t ticket);
/* Whether the client has this delivery to settle. */
bool cgw_feed_awaits_settling(const cgw_feed *feed, uint64_t delivery);
