/* introspection.h: asks `auth.introspection` about tokens (RFC 7662), and remembers its answers. Questions
 * about one token share a call. Anyone can make up tokens, so an address whose tokens keep failing is refused
 * without a call. The auth thread owns it. */
#pragma once

#include "auth/fair_queue.h"
#include "auth/token_cache.h"
#include "ipc/ipc.h"
#include "outgoing/call.h"

enum {
    CGW_FAILURES_BURST = 100,  /* calls that one address may cause in vain, */
    CGW_FAILURE_COST_MS = 100, /* and then one in each such time */
    CGW_FAILURE_SLOTS = 1 << 14,
};

typedef struct {
    cgw_ipc *ipc;
    CURLM *multi;
    const cgw_auth_config *config;
    cgw_fair_queue waiting;
    cgw_map calls;                   /* by the token's digest */
    size_t sharing_count;            /* questions that wait for a call which another began */
    cgw_token_cache passed, refused; /* apart, so that made-up tokens cannot push out good ones */
    /* By a hash of the address: when its failures will be paid off. A few addresses may share a slot. */
    int64_t *debt_until_ms;
    bool is_failing; /* the last call got neither a yes nor a no */
} cgw_introspection;

void cgw_introspection_init(cgw_introspection *self, cgw_ipc *ipc, CURLM *multi);
/* Hands back some question that is not answered yet, or NULL once there is none. */
cgw_auth_event *cgw_introspection_withdraw(cgw_introspection *self);
/* Withdraw all questions first. Borrows `config`, and forgets all answers. */
void cgw_introspection_configure(cgw_introspection *self, const cgw_auth_config *config);
/* Takes the event. */
void cgw_introspection_ask(cgw_introspection *self, cgw_auth_event *question);
/* Refuses the questions that have waited too long, and forgets old answers. Call it in every turn. */
void cgw_introspection_tick(cgw_introspection *self);
/* Drops the questions that are not answered yet. */
void cgw_introspection_free(cgw_introspection *self);
