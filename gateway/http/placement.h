/* placement.h: takes a connection from accept(), through its TLS handshake, into a shard whose memory pools
 * fit its request. Passes its socket's events on, and runs the shards. Worker threads call it, each for its
 * own connections. */
#pragma once

#include "http/connection.h"

/* Takes `fd`, as cgw_connection_new does. */
void cgw_placement_adopt(cgw_worker *worker, int fd, const struct in6_addr *peer);
/* Runs each shard that was woken, and sets a timer for a slice of any chores. */
void cgw_placement_run(cgw_shards *shards);

/* Two of cgw_mhd_handlers. The second frees the connection. */
void cgw_placement_on_started(cgw_connection *connection, cgw_mhd_connection *mhd);
void cgw_placement_on_closed(cgw_connection *connection);
