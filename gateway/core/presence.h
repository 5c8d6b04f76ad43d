/* presence.h: tells the router who subscribes to the channels of routes with `presence`, and passes its
 * notices on to the subscribers who asked for them. Private to core/. */
#pragma once

#include "core/binding.h"
#include "ipc/cluster_events.h"

/* Brings an active subscription's presence in line with its binding, its route and `wants_presence`. */
void cgw_presence_follow(cgw_subscription *subscription);
/* It asks for the notices, or for the members once more. */
void cgw_presence_watch(cgw_subscription *subscription);
void cgw_presence_leave(cgw_subscription *subscription);
void cgw_presence_read(cgw_session_manager *manager, const cgw_presence_notice *event);
/* Posts the turn's changes. */
void cgw_presence_flush(cgw_session_manager *manager);
