/* protocols.h: the table of protocols, and one worker's instance of them all. This is what http/ calls. A
 * connection and a protocol exchange four things: request, output, written and closed. An HTTP request gets
 * exactly one output, unless it closes first. That worker's thread only, unless stated. */
#pragma once

#include "protocol/transport_ref.h"

typedef struct cgw_protocols cgw_protocols;

/* Any thread. NULL if no protocol takes the request. */
const cgw_protocol *cgw_protocol_for(const cgw_http_request *http, const cgw_config *config);
/* Any thread. The worker that must serve a request that arrived at worker `here`. */
unsigned cgw_request_owner(const cgw_request *request, unsigned here, unsigned worker_count);

cgw_protocols *cgw_protocols_new(cgw_host *host, cgw_session_manager *manager);
/* Takes every connection that is left as closed, and then frees the manager too. Accepts NULL. */
void cgw_protocols_free(cgw_protocols *protocols);

/* The request is borrowed. Its output may come before this returns. */
void cgw_protocols_request(cgw_protocols *protocols, const cgw_request *request);
void cgw_protocols_written(cgw_protocols *protocols, cgw_transport_id id);
void cgw_protocols_closed(cgw_protocols *protocols, cgw_transport_id id);
