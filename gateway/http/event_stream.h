/* event_stream.h: Server-Sent Events, on a connection that is suspended while there is nothing to write. */
#pragma once

#include "http/connection.h"

/* `request` has its client filled in. The first is the `eventsource` transport of a Bayeux session. */
void cgw_event_stream_open(cgw_connection *connection, cgw_request *request, const char *client_id);
void cgw_event_stream_open_plain(cgw_connection *connection, cgw_request *request);
/* Keeps proxies from closing an idle stream. */
void cgw_event_stream_heartbeat(cgw_connection *connection);
/* Does nothing if the request is no stream. */
void cgw_event_stream_free(cgw_connection *connection);
