/* socket.h: an open WebSocket. It frees itself when it closes; its session lives on. */
#pragma once

#include "http/duplex.h"

/* Takes `duplex`. `opening` says who the client is, `answer` is written first, and `early` is read first. */
void cgw_socket_open(cgw_worker *worker, cgw_duplex duplex, const cgw_request *opening, cgw_text answer,
                     cgw_text early);
/* Says goodbye on each, if that can be written at once, and frees it. */
void cgw_sockets_close(cgw_worker *worker);
