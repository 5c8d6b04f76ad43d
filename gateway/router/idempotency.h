/* idempotency.h: remembers the publishes that have a key, so that a repeat gets the first one's outcome and
 * replies, and does not reach the broker. The router has the one table for all workers. Private to router/.
 */
#pragma once

#include "router/route_state.h"

enum {
    CGW_KEY_LIFE_MS = 300000,
    CGW_KEYS_MAX = 200000,
    CGW_KEYS_OF_OWNER = 1000, /* in a full table, an owner with more forgets its own oldest key */
    CGW_KEPT_REPLIES_MAX = 64 << 20,
    CGW_REPEATS_MAX = 8, /* that wait for one publish */
};

typedef struct cgw_idempotency cgw_idempotency;
/* The first publish under one key. */
typedef struct cgw_keyed cgw_keyed;

cgw_idempotency *cgw_idempotency_new(cgw_router *router);
/* Once every publish has ended. */
void cgw_idempotency_free(cgw_idempotency *keys);

/* Borrows a PUBLISH that has a key. NULL if the key is known: then the request is answered, now or later.
 * Otherwise the caller carries it out, answers it, and reports the same here. */
cgw_keyed *cgw_idempotency_begin(cgw_idempotency *keys, const cgw_router_request *request);
/* These accept NULL for `keyed`. */
void cgw_keyed_note_outcome(cgw_keyed *keyed, cgw_status outcome);
void cgw_keyed_note_reply(cgw_keyed *keyed, cgw_message *reply, bool last);
/* Nothing more follows. A key whose publish was surely not taken is forgotten, so that it may be tried again.
 */
void cgw_keyed_end(cgw_keyed *keyed);
