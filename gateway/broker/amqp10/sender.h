/* sender.h: the sending side of broker/driver.h, which gives the contracts. It sorts one connection's
 * shipments onto sending links, which it opens as they are needed and closes when they fall idle. Private to
 * amqp/. */
#pragma once

#include "broker/amqp10/connection.h"

typedef struct cgw_shipper cgw_shipper;

cgw_shipper *cgw_shipper_new(cgw_uplink *uplink);
/* Once the connection is over. */
void cgw_shipper_free(cgw_shipper *shipper);

/* A shipment whose form is CGW_FORM_NONE is a dry run: it counts as taken once a link to its very destination
 * has attached, and nothing is sent. */
void cgw_shipper_send(cgw_shipper *shipper, cgw_shipment *shipment);
cgw_fate cgw_shipper_recall(cgw_shipment *shipment);
