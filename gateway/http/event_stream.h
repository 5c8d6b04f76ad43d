/* event_stream.h: the transports of Server-Sent Events. The response stays open, and its connection is
 * suspended while there is nothing to write. The connection owns the stream. */
#pragma once

#include "http/connection.h"

/* `request` has its client filled in. The first is the `eventsource` transport of a Bayeux session. */
void cgw_event_stream_open(cgw_connection *connection, cgw_request *request, const char *client_id);
void cgw_event_stream_open_plain(cgw_connection *connection, cgw_request *request);
