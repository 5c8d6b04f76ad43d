/* provision.h: what must happen on a broker before a receiver's link can read a terminus, and must stay so
 * while it does. On RabbitMQ 4 a subscription is a queue that we declare and bind. And on any broker that can
 * tell, we ask whether a durable subscription is still there. */
#pragma once

#include "broker/amqp10/binding.h"
#include "broker/amqp10/durable.h"
#include "broker/amqp10/stream.h"

/* Lives inside a receiver, its owner, which sets the first six members. */
typedef struct cgw_provision {
    cgw_amqp_connection *connection;
    cgw_management *management;
    cgw_binding_watch *watch;
    cgw_link_scheduler *scheduler; /* NULL unless the link is on demand */
    const cgw_terminus *terminus;
    /* `fault` is NULL on success. It may be called from inside cgw_provision_start. After a success it comes
     * again, with a fault, if the broker undoes the work. After a fault `of_alarm` the work goes on by
     * itself, and another call is still to come. */
    void (*done)(struct cgw_provision *provision, const cgw_fault *fault);

    bool missing; /* what kept its messages was gone, or may have been; set until the owner clears it */
    bool erasing; /* set by the owner, to have a durable subscription deleted instead */
    unsigned
        expires_ms; /* set by the owner: a topic's queue is not exclusive, but goes when unread so long */
    bool unchecked; /* the durable queue is read while an alarm holds up its look-up */
    bool absent;    /* the last link found no queue, so it is not tried unchecked */
    cgw_queue_type queue_type; /* of a terminus that is a queue, as of the last look-up */
    /* How far a transient queue has come. Each state counts from when the broker is asked for it. */
    enum {
        CGW_QUEUE_NONE,
        CGW_QUEUE_ASKED_FOR,
        CGW_QUEUE_DECLARED,
        CGW_QUEUE_BOUND,
        CGW_QUEUE_READ
    } transient;
    cgw_management_call call;
    cgw_watched_binding binding;
    cgw_durable durable;
} cgw_provision;

/* While the connection's events are handled, for all of these. */
void cgw_provision_start(cgw_provision *provision);
/* The owner's link is attached. From now on the name of a transient queue must not be used again. */
void cgw_provision_attached(cgw_provision *provision);
/* The broker has refused or ended the owner's link. */
void cgw_provision_link_lost(cgw_provision *provision, pn_condition_t *why);
/* No call follows. A transient queue is unbound and deleted. */
void cgw_provision_cancel(cgw_provision *provision);
