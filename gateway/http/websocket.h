/* websocket.h: the WebSocket transport (RFC 6455), from its opening handshake on. An open one belongs to its
 * connection's worker, and frees itself when it closes; its session lives on. */
#pragma once

#include "http/connection.h"
#include "http/head.h"

/* Refuses the request, or opens a WebSocket. If that leaves the connection GONE, the caller must return false
 * to the library. */
void cgw_websocket_accept(cgw_connection *connection, const cgw_head *head, cgw_request *request);
/* Sends each a close frame, if that can be written at once, and frees it. */
void cgw_websockets_close(cgw_worker *worker);
