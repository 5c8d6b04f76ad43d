/* websocket.h: the WebSocket transport (RFC 6455), once upgrade.h has opened one. It belongs to its
 * connection's worker, and frees itself when it closes; its session lives on. */
#pragma once

#include "http/upgraded_io.h"

/* Takes `io`. `opening` says who the client is, `answer` is written first, and `early` is read first. */
void cgw_websocket_open(cgw_worker *worker, cgw_upgraded_io io, const cgw_request *opening, cgw_text answer,
                        cgw_text early);
/* Sends each a close frame, if that can be written at once, and frees it. */
void cgw_websockets_close(cgw_worker *worker);
