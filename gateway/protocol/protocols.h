/* protocols.h: the table of protocols, which is what http/ calls. A connection and a protocol exchange four
 * things: request, output, written and closed. An HTTP request gets exactly one output, unless it closes
 * first. The host's worker only, unless stated. */
#pragma once

#include "protocol/transport_ref.h"

/* Any thread. NULL if no protocol takes the request. */
const cgw_protocol *cgw_protocol_for(const cgw_http_request *http);
/* Any thread. The worker that must serve a request that arrived at worker `here`. */
unsigned cgw_request_owner(const cgw_request *request, unsigned here, unsigned worker_count);

/* The request is borrowed. Its output may come before this returns. */
void cgw_protocols_request(cgw_host *host, const cgw_request *request);
void cgw_protocols_written(cgw_host *host, cgw_transport_id id);
void cgw_protocols_closed(cgw_host *host, cgw_transport_id id);
/* Borrows an event that is not the core's: from the WebSub thread, or from the fleet. */
void cgw_protocols_read_event(cgw_host *host, cgw_event *event);
bool cgw_protocols_are_busy(cgw_host *host);
/* Takes every connection that is left as closed, and frees all that the host has, its manager too. */
void cgw_protocols_stop(cgw_host *host);
