/* feed.h: one URL of a route's `feed`. It finds the feed's hub, subscribes there, and does both again before
 * the lease ends, or after a failure. It shows how it stands in the table of ipc/web_feeds.h. */
#pragma once

#include "websub/leaving.h"

typedef struct cgw_web_feed cgw_web_feed;

/* What all feeds share. */
typedef struct cgw_feed_context {
    cgw_websub_loop *loop;
    cgw_leaving leaving;
    /* The feed is due, and waits in its `in_due` for cgw_web_feed_begin. */
    void (*enqueue)(struct cgw_feed_context *context, cgw_web_feed *feed);
} cgw_feed_context;

struct cgw_web_feed {
    cgw_feed_context *context;
    cgw_web_feed_row row; /* its strings are the feed's own */
    cgw_route_stats *stats;
    cgw_list in_due;

    cgw_feed_subscription wanted;
    cgw_feed_subscription
        previous; /* at another hub, or for another topic: it lasts until `wanted` is verified */
    cgw_queued_call discovery;
    cgw_config *config; /* while `discovery` runs */
    cgw_hub_request request;
    bool awaits_verification, is_denied;
    unsigned failures; /* in a row */
    cgw_timer timer, lease;
};

cgw_web_feed *cgw_web_feed_new(cgw_feed_context *context, const cgw_web_feed_key *key, const char *channel,
                               const char *url);
void cgw_web_feed_begin(cgw_web_feed *feed);
void cgw_web_feed_read(cgw_web_feed *feed, const cgw_web_feed_event *event);
/* websub.hubs may have changed. */
void cgw_web_feed_follow_hubs(cgw_web_feed *feed);
void cgw_web_feed_free(cgw_web_feed *feed, bool unsubscribes);
