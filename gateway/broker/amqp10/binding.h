/* binding.h: management requests about a topic's queue on RabbitMQ 4, and about the binding that fills it.
 * `terminus` names the queue, the exchange and the key. Each is as cgw_management_ask. Private to amqp10/. */
#pragma once

#include "broker/amqp10/management.h"

void cgw_binding_add(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus);
void cgw_binding_remove(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus);
void cgw_binding_find(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus);
/* Whether the answer to cgw_binding_find says that there is none. A failure does not. */
bool cgw_binding_is_gone(const cgw_response *response);

/* Unbinds an exclusive queue, and deletes it a little later. RabbitMQ nacks a publish that it has routed to a
 * queue which is being deleted, whoever sent it. While the connection is open; copies `terminus`. */
void cgw_binding_remove_with_queue(cgw_amqp_connection *connection, cgw_management *management,
                                   const cgw_terminus *terminus);
