/* outbound.h: turns a client's publish into a shipment. Private to router/. */
#pragma once

#include "broker/driver.h"

/* `shipment` points into the rest, and into the letter. It needs nothing of the route once it is packed. */
typedef struct {
    cgw_shipment shipment;
    cgw_buf body, headers;
    char *exchange;
} cgw_packing;

/* Fills a zeroed packing, but for the shipment's id, reply address and callback. Returns NULL, or the reason
 * why the publish is a bad request. */
const char *cgw_packing_fill(cgw_packing *packing, const cgw_route *route, const cgw_letter *publish,
                             int64_t now_ms);
void cgw_packing_free(cgw_packing *packing);
