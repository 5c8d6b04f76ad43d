/* upgrade.h: a WebSocket's opening handshake, from the request to the 101. */
#pragma once

#include "http/connection.h"
#include "http/head.h"

/* Refuses the request, or opens a WebSocket. If that leaves the connection GONE, the caller must return false
 * to the library. */
void cgw_upgrade_to_websocket(cgw_connection *connection, const cgw_head *head, cgw_request *request);
