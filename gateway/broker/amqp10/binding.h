/* binding.h: on RabbitMQ 4, the binding that fills a topic's queue: the management requests about it, and a
 * watch that notices when the broker has lost it, which the broker tells nobody. */
#pragma once

#include "broker/amqp10/link_scheduler.h"
#include "broker/amqp10/management.h"

/* Each is as cgw_management_ask. `terminus` names the queue, the exchange and the key. */
void cgw_binding_add(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus);
void cgw_binding_remove(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus);
void cgw_binding_find(cgw_management *management, cgw_management_call *call, const cgw_terminus *terminus);
/* Whether the answer to cgw_binding_find says that there is none. A failure does not. */
bool cgw_binding_is_gone(const cgw_response *response);

/* Unbinds a transient queue, and deletes it a little later. RabbitMQ nacks a publish that it has routed to a
 * queue which is being deleted, whoever sent it. While the connection is open; copies `terminus`. Both steps
 * wait their turn, unless `scheduler` is NULL. */
void cgw_binding_remove_with_queue(cgw_amqp_connection *connection, cgw_management *management,
                                   cgw_link_scheduler *scheduler, const cgw_terminus *terminus);

/* One for each broker. */
typedef struct {
    cgw_loop *loop;
    cgw_list by_age, in_turn;
    cgw_timer timer;
} cgw_binding_watch;

/* Lives inside its owner, which sets the first three members. */
typedef struct cgw_watched_binding {
    cgw_management *management;
    const cgw_terminus *terminus;
    /* Comes while the connection's events are handled. */
    void (*lost)(struct cgw_watched_binding *binding);

    cgw_binding_watch *watch; /* NULL unless it is watched */
    cgw_list by_age, in_turn;
    cgw_management_call call;
    bool suspect; /* it is being checked because another binding of its exchange was lost */
} cgw_watched_binding;

/* It needs no freeing, once nothing is watched. */
void cgw_binding_watch_init(cgw_binding_watch *watch, cgw_loop *loop);
/* Straight after binding. The owner removes it before the connection's loss is over. */
void cgw_binding_watch_add(cgw_binding_watch *watch, cgw_watched_binding *binding);
/* Accepts one that is not watched. */
void cgw_binding_watch_remove(cgw_watched_binding *binding);
