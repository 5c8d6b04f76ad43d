/* groundwork.h: what must happen on a broker before a link can read a terminus. On RabbitMQ 4 a subscription
 * is a queue that we declare and bind. And on any broker that can tell, we ask whether a durable subscription
 * is still there, since attaching would make a new one without a word. Private to amqp/. */
#pragma once

#include "amqp/durable.h"
#include "amqp/manager.h"
#include "amqp/stream.h"

/* Lives inside its owner, which sets the first four members. */
typedef struct cgw_groundwork {
    cgw_uplink *uplink;
    cgw_manager *manager;
    const cgw_terminus *terminus;
    /* `fault` is NULL on success. It may be called from inside cgw_groundwork_start. */
    void (*done)(struct cgw_groundwork *groundwork, const char *fault);

    bool missing;  /* the durable subscription was not there; it stays set until the owner clears it */
    bool erasing;  /* set by the owner, to have a durable subscription deleted instead */
    bool declared; /* a transient queue exists, and has had no consumer yet that would make it go */
    cgw_queue_type queue_type; /* of a terminus that is a queue, as of the last look-up */
    int refusal;   /* that goes with a fault, as in cgw_fault; the owner clears it */
    cgw_errand errand;
    cgw_durable durable;
} cgw_groundwork;

/* While the connection's events are handled, for all of these. */
void cgw_groundwork_start(cgw_groundwork *groundwork);
/* The owner's link is attached. */
void cgw_groundwork_attached(cgw_groundwork *groundwork);
/* `done` is not called. A transient queue that was never read is deleted. */
void cgw_groundwork_cancel(cgw_groundwork *groundwork);
