/* outbound.h: turns a client's publish into an outbound message. Private to router/. */
#pragma once

#include "broker/driver.h"
#include "config/config.h"

/* `message` points into the rest, and into the request. Once filled, it needs nothing of the route. */
typedef struct {
    cgw_outbound_message message;
    cgw_buf body, headers;
    char *exchange;
} cgw_outbound;

/* Fills a zeroed one, but for the message's id, reply address and callback. Returns NULL, or the
 * reason why the publish is a bad request. */
const char *cgw_outbound_fill(cgw_outbound *outbound, const cgw_route *route,
                              const cgw_publish_request *publish, int64_t now_ms);
void cgw_outbound_free(cgw_outbound *outbound);
