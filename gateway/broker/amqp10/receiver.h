/* receiver.h: the receiving side of broker/driver.h, which gives the contracts. A receiver is a task that
 * provisions its terminus, attaches, and tries again after a failure. Once closed, it frees itself. */
#pragma once

#include "broker/amqp10/binding.h"

cgw_receiver *cgw_receiver_open(cgw_amqp_connection *connection, cgw_binding_watch *watch,
                                const cgw_terminus *terminus, cgw_consumer *consumer);
void cgw_receiver_close(cgw_receiver *receiver);
void cgw_receiver_offer_credit(cgw_receiver *receiver);
void cgw_receiver_settle(cgw_receiver *receiver, cgw_delivery_tag *tag, cgw_settlement how);
void cgw_receiver_sync(cgw_receiver *receiver, uint64_t mark);
/* Straight after opening a durable subscription: deletes it instead. `up` then says that it is gone, and
 * `fresh` that it had not been there. */
void cgw_receiver_erase(cgw_receiver *receiver);
