/* durable.h: looks up, or deletes, a JMS durable subscription. Attaching to one that is gone would make it
 * anew without a word, so the gateway first attaches by its name alone, which is refused if it is unknown.
 *
 * ActiveMQ Classic takes such a look-up for a change to no selector, and discards the backlog. So there a
 * subscription with a selector is never looked up. A second one, its marker, is looked up in its place. The
 * marker selects nothing and is attached for as long as the first, so whatever makes the broker expire or
 * lose one does the same to the other. */
#pragma once

#include "broker/amqp10/connection.h"

/* Lives inside its owner, which sets the first four members. */
typedef struct cgw_durable {
    cgw_amqp_connection *connection;
    const cgw_terminus *terminus;
    /* `fault` is NULL on success. It may be called from inside the function that asked. */
    void (*done)(struct cgw_durable *durable, bool existed, const char *fault);
    bool erasing; /* it is deleted if it is found */

    bool finding_marker;
    cgw_link finder, marker;
} cgw_durable;

/* All while the connection's events are handled. */
void cgw_durable_find(cgw_durable *durable);
/* The subscription itself is attached, so it gets its marker if it needs one. */
void cgw_durable_attached(cgw_durable *durable);
/* `done` is not called, and the marker is detached. Accepts an idle one. */
void cgw_durable_cancel(cgw_durable *durable);
