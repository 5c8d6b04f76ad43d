/* placement.h: gives a connection a place in a shard whose pools fit its next request.
 *
 * Between requests a plain connection is parked: suspended, so that the library reads nothing before we have
 * looked. That also spares each poll a read that finds nothing, and two changes to the daemon's epoll. The
 * library's manual allows a suspend only from two of its callbacks; its source needs only the same thread. */
#pragma once

#include "http/connection.h"

/* Bytes have come on a new or a parked connection, or its peer has left. A new one may be freed. */
void cgw_placement_new(cgw_connection *connection);
void cgw_placement_parked(cgw_connection *connection);
/* After a run of its daemon, for a connection whose request ended in it. */
void cgw_placement_park(cgw_connection *connection);
