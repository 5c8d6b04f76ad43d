/* feeds.h: the gateway as a subscriber: keeps a feed.h for each `feed` of each route, and paces them. The
 * notifications themselves come to the workers: see protocol/websub/callback.c. */
#pragma once

#include "websub/loop.h"

typedef struct cgw_feeds cgw_feeds;

/* `own_secret` is lent, and stands in for websub.feeds.secret. */
cgw_feeds *cgw_feeds_new(cgw_websub_loop *loop, const char *own_secret);
/* The loop has a new configuration. */
void cgw_feeds_follow_routes(cgw_feeds *feeds);
void cgw_feeds_read(cgw_feeds *feeds, const cgw_web_feed_event *event);
/* It does not unsubscribe, so that hubs keep what comes during a restart. */
void cgw_feeds_free(cgw_feeds *feeds);
