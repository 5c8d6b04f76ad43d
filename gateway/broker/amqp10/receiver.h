/* receiver.h: the receiving side of broker/driver.h, which gives the contracts. Private to amqp10/. */
#pragma once

#include "broker/amqp10/binding_watch.h"

cgw_inlet *cgw_inlet_open(cgw_uplink *uplink, cgw_binding_watch *watch, const cgw_terminus *terminus,
                          cgw_consumer *consumer);
void cgw_inlet_close(cgw_inlet *inlet);
void cgw_inlet_nudge(cgw_inlet *inlet);
void cgw_inlet_settle(cgw_inlet *inlet, cgw_receipt *receipt, cgw_settlement how);
void cgw_inlet_sync(cgw_inlet *inlet, uint64_t mark);
/* Straight after opening a durable subscription: deletes it instead. `up` then says that it is gone, and
 * `fresh` that it had not been there. */
void cgw_inlet_erase(cgw_inlet *inlet);
