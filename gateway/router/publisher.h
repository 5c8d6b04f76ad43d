/* publisher.h: each publish from its letter to its outcome, and on a reply route to its last answer.
 * Private to router/. */
#pragma once

#include "router/lane.h"

typedef struct cgw_publisher cgw_publisher;

cgw_publisher *cgw_publisher_new(cgw_router *router);
/* Fails whatever still waits. */
void cgw_publisher_free(cgw_publisher *publisher);

/* Takes a PUBLISH letter. `lane` is NULL if its route is gone. */
void cgw_publisher_take(cgw_publisher *publisher, cgw_lane *lane, cgw_letter *letter);
/* Goes on with the publishes that wait for the lane's history, or for its reply queue. */
void cgw_publisher_resume(cgw_lane *lane);
/* Fails those publishes instead. What is already with the wire still gets its outcome. */
void cgw_publisher_abandon(cgw_lane *lane);

/* The tap on which a reply route's answers arrive. */
cgw_tap *cgw_replies_open(cgw_lane *lane);
