/* confirmations.h: the clients that have settled a queue's message by hand, and wait to hear that the broker
 * has read it. Each gets one OUTCOME letter. Private to router/. */
#pragma once

#include "router/source.h"

/* Lives inside a queue's tap, which may close when the last one is over. */
typedef struct {
    cgw_tap *tap;
    cgw_list waiting; /* the oldest first */
    uint64_t last_mark;
    cgw_timer timer;
} cgw_confirmations;

/* Answers a SETTLE letter now, if it has a ticket. */
void cgw_settle_answer(cgw_router *router, const cgw_letter *settle, cgw_refusal outcome);

void cgw_confirmations_init(cgw_confirmations *confirmations, cgw_tap *tap);
/* Answers a SETTLE letter, if it has a ticket, once the broker has read what has been settled so far. */
void cgw_confirmations_add(cgw_confirmations *confirmations, const cgw_letter *settle);
/* Takes the mark of the wire's `synced`. */
void cgw_confirmations_pass(cgw_confirmations *confirmations, uint64_t mark);
/* The link is gone, so nobody will know. */
void cgw_confirmations_fail(cgw_confirmations *confirmations);
