/* queue_source.h: the source of a queue, whose subscribers are sessions that take turns. It asks the broker
 * for no more than they have room for, and gives back what none of them takes. Private to router/. */
#pragma once

#include "router/source.h"

cgw_source *cgw_queue_source_open(cgw_route_state *state, const cgw_terminus *terminus);
/* Takes the prefetch of the route's new configuration. */
void cgw_queue_source_reconfigure(cgw_source *source);
/* Takes a subscriber of a queue's source, which starts paused. */
void cgw_queue_source_pause(cgw_subscriber *subscriber, bool paused, cgw_terms terms);
/* Carries out a SETTLE event. `subscriber` is NULL if it is gone. */
void cgw_queue_source_settle(cgw_router *router, cgw_subscriber *subscriber,
                             const cgw_router_request *request);
