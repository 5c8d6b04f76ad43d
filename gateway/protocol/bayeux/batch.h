/* batch.h: turns what a Bayeux client sent into a request whose body is one valid JSON array of messages, and
 * picks its transport. Clients label their bodies in too many ways to go by the content type, so the first
 * byte decides between JSON and a form. Pure; any thread. */
#pragma once

#include "protocol/protocol.h"

enum { CGW_BATCH_MESSAGES_MAX = 10000 };

/* As in cgw_protocol. On the `eventsource` transport the body is the clientId whose stream it opens. */
cgw_status cgw_batch_read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch);
cgw_status cgw_batch_read_frame(bool is_text, cgw_text payload, cgw_request *request, cgw_buf *scratch);
