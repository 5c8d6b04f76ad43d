/* event_stream.h: the transports of Server-Sent Events. The response stays open, and its connection is
 * suspended while there is nothing to write. The connection owns the stream. */
#pragma once

#include "http/connection.h"

/* Passes the request to its protocol, whose outputs become the stream. */
void cgw_event_stream_open(cgw_connection *connection, cgw_request *request);
