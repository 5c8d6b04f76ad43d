/* verifier.h: checks the tokens that workers send, and keeps a copy of the identity provider's key set (JWKS)
 * fresh. A token whose key is unknown waits for a fetch. The auth thread owns it. */
#pragma once

#include "auth/call.h"
#include "auth/jwt.h"
#include "ipc/ipc.h"
#include "ipc/worker_auth.h"

/* Zero it, and set `ipc` and `multi`. */
typedef struct {
    cgw_ipc *ipc;
    CURLM *multi;
    const cgw_jwt_config *config;
    cgw_keys keys;

    cgw_call fetch;
    int64_t refresh_ms;   /* when the next periodic fetch is due */
    int64_t on_demand_ms; /* from when a token may cause a fetch */
    cgw_mailbox *waiting; /* questions that wait for the fetch under way; no other thread posts here */
    size_t waiting_count;
} cgw_verifier;

/* Borrows `config` until the next call has returned. If this fails there are no keys, so no token passes. */
bool cgw_verifier_configure(cgw_verifier *verifier, const cgw_jwt_config *config, cgw_error *err);
/* Takes the event. */
void cgw_verifier_verify(cgw_verifier *verifier, cgw_auth_event *question);
/* Starts a fetch if one is due. */
void cgw_verifier_tick(cgw_verifier *verifier);
/* Drops the questions that are waiting. */
void cgw_verifier_free(cgw_verifier *verifier);
