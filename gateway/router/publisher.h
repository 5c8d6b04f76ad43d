/* publisher.h: each publish from its letter to its outcome, and on a reply route to its last answer.
 * Private to router/. */
#pragma once

#include "router/source.h"

typedef struct cgw_courier cgw_courier;

cgw_courier *cgw_courier_new(cgw_router *router);
/* Fails whatever still waits. */
void cgw_courier_free(cgw_courier *courier);

/* Takes a PUBLISH letter. `lane` is NULL if its route is gone. */
void cgw_courier_take(cgw_courier *courier, cgw_lane *lane, cgw_letter *letter);
/* Goes on with the publishes that wait for the lane's history, or for its reply queue. */
void cgw_courier_resume(cgw_lane *lane);
/* Fails those publishes instead. What is already with the wire still gets its outcome. */
void cgw_courier_abandon(cgw_lane *lane);

/* The tap on which a reply route's answers arrive. */
cgw_tap *cgw_replies_open(cgw_lane *lane);
