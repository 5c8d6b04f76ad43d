/* receiver.h: the receiving side of broker/driver.h, which gives the contracts. A receiver is a task that
 * provisions its terminus, attaches, and tries again after a failure. Once closed, it frees itself. */
#pragma once

#include "broker/amqp10/binding.h"

/* Each has one request under way, so several are faster where RabbitMQ 4 waits for its disk. */
enum { CGW_MANAGEMENTS_ON_DEMAND = 4 };

/* What the receivers of one connection share. */
typedef struct {
    cgw_amqp_connection *connection;
    cgw_management *management; /* for all but links on demand, so that it never waits behind them */
    cgw_management *on_demand[CGW_MANAGEMENTS_ON_DEMAND];
    unsigned next_on_demand;
    unsigned exclusive_count, next_expiry; /* of the queues that RabbitMQ 4 has for topics on demand */
    cgw_binding_watch watch;
    cgw_link_scheduler scheduler;
    cgw_map closed_by_queue; /* receivers that are closed, and may wait for their turn to detach */
} cgw_receivers;

void cgw_receivers_init(cgw_receivers *receivers, cgw_amqp_connection *connection);
/* Once the connection is over. */
void cgw_receivers_destroy(cgw_receivers *receivers);

cgw_receiver *cgw_receiver_open(cgw_receivers *receivers, const cgw_terminus *terminus,
                                cgw_consumer *consumer);
void cgw_receiver_close(cgw_receiver *receiver);
void cgw_receiver_offer_credit(cgw_receiver *receiver);
void cgw_receiver_settle(cgw_receiver *receiver, cgw_delivery_tag *tag, cgw_settlement how);
void cgw_receiver_sync(cgw_receiver *receiver, uint64_t mark);
/* Straight after opening a durable subscription: deletes it instead. `up` then says that it is gone, and
 * `fresh` that it had not been there. */
void cgw_receiver_erase(cgw_receiver *receiver);
