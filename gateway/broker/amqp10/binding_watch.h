/* binding_watch.h: notices that RabbitMQ 4 has lost a binding, which it tells nobody. One for each broker.
 * Private to amqp10/. */
#pragma once

#include "broker/amqp10/management.h"

typedef struct {
    cgw_loop *loop;
    cgw_management *management;
    cgw_list by_age, in_turn;
    cgw_timer timer;
} cgw_binding_watch;

/* Lives inside its owner, which sets the first two members. */
typedef struct cgw_watched_binding {
    const cgw_terminus *terminus;
    /* Comes while the connection's events are handled. */
    void (*lost)(struct cgw_watched_binding *binding);

    cgw_binding_watch *watch; /* NULL unless it is watched */
    cgw_list by_age, in_turn;
    cgw_management_call call;
    bool suspect; /* it is being checked because another binding of its exchange was lost */
} cgw_watched_binding;

/* It needs no freeing, once nothing is watched. */
void cgw_binding_watch_init(cgw_binding_watch *watch, cgw_loop *loop, cgw_management *management);
/* Straight after binding. The owner removes it before the connection's loss is over. */
void cgw_binding_watch_add(cgw_binding_watch *watch, cgw_watched_binding *binding);
/* Accepts one that is not watched. */
void cgw_binding_watch_remove(cgw_watched_binding *binding);
