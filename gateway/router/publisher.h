/* publisher.h: takes each publish from a worker's request to the broker's outcome, and on a reply route to
 * its last reply. Private to router/. */
#pragma once

#include "router/source.h"

typedef struct cgw_publisher cgw_publisher;

cgw_publisher *cgw_publisher_new(cgw_router *router);
/* Fails whatever still waits. */
void cgw_publisher_free(cgw_publisher *publisher);

/* Takes a PUBLISH event. `state` is NULL if its route is gone. */
void cgw_publisher_take(cgw_publisher *publisher, cgw_route_state *state, cgw_router_request *request);
/* Fails the publishes that wait for the route's reply queue. What is already with the
 * driver still gets its outcome. */
void cgw_publisher_abandon(cgw_route_state *state);

/* The source on which a reply route's replies arrive. */
cgw_source *cgw_replies_open(cgw_route_state *state);
