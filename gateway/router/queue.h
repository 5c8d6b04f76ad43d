/* queue.h: the tap of a queue, whose feeders are sessions that take turns. It asks the broker for no more
 * than they have room for, and gives back what none of them takes. Private to router/. */
#pragma once

#include "router/lane.h"

cgw_tap *cgw_queue_open(cgw_lane *lane, const cgw_terminus *terminus);
/* Takes the prefetch of the lane's new snapshot. */
void cgw_queue_reconfigure(cgw_tap *tap);
/* Each takes a feeder of a queue's tap. */
void cgw_queue_pause(cgw_feeder *feeder, bool paused);
void cgw_queue_settle(cgw_feeder *feeder, uint64_t delivery, cgw_settlement how);
