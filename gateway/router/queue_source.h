/* queue_source.h: the tap of a queue, whose feeders are sessions that take turns. It asks the broker for no
 * more than they have room for, and gives back what none of them takes. Private to router/. */
#pragma once

#include "router/source.h"

cgw_tap *cgw_queue_open(cgw_lane *lane, const cgw_terminus *terminus);
/* Takes the prefetch of the lane's new snapshot. */
void cgw_queue_reconfigure(cgw_tap *tap);
/* Takes a feeder of a queue's tap, which starts paused. */
void cgw_queue_pause(cgw_feeder *feeder, bool paused);
/* Carries out a SETTLE letter. `feeder` is NULL if it is gone. */
void cgw_queue_settle(cgw_router *router, cgw_feeder *feeder, const cgw_letter *letter);
