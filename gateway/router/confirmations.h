/* confirmations.h: the clients that have settled a queue's message by hand, and wait to hear that the broker
 * has read it. Each gets one OUTCOME event. Private to router/. */
#pragma once

#include "router/source.h"

/* Lives inside a queue's source, which may close when the last one is over. */
typedef struct {
    cgw_source *source;
    cgw_list waiting; /* the oldest first */
    uint64_t last_mark;
    cgw_timer timer;
} cgw_confirmations;

/* Answers a SETTLE event now, if it has a ticket. */
void cgw_settle_answer(cgw_router *router, const cgw_router_request *settle, cgw_status outcome);

void cgw_confirmations_init(cgw_confirmations *confirmations, cgw_source *source);
/* Answers a SETTLE event, if it has a ticket, once the broker has read what has been settled so far. */
void cgw_confirmations_add(cgw_confirmations *confirmations, const cgw_router_request *settle);
/* Takes the mark of the driver's `synced`. */
void cgw_confirmations_pass(cgw_confirmations *confirmations, uint64_t mark);
/* The link is gone, so nobody will know. */
void cgw_confirmations_fail(cgw_confirmations *confirmations);
