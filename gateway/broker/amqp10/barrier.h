/* barrier.h: learns that a broker has read all that we said on a session. A broker does not answer a
 * settlement, but it answers a detach, in order. So a spare link is attached and detached. Private to
 * amqp10/.
 */
#pragma once

#include "broker/amqp10/link.h"

/* Lives inside its owner, which sets `passed`. It is under way while `link.pn` is set. */
typedef struct cgw_barrier {
    void (*passed)(struct cgw_barrier *barrier);
    cgw_link link;
} cgw_barrier;

/* On the session of `receiver`, which is attached to a queue. End `link` to cancel it. */
void cgw_barrier_start(cgw_barrier *barrier, cgw_sessions *sessions, const cgw_link *receiver);
