/* verifier.h: checks the tokens that workers send, in fair turns. A JWT goes to the entry of `auth.jwt` that
 * its issuer picks, and waits there if its key is unknown; any other token goes to introspection. The auth
 * thread owns it. */
#pragma once

#include "auth/introspection.h"

typedef struct {
    cgw_ipc *ipc;
    CURLM *multi;
    const cgw_auth_config *config;
    cgw_fair_queue unchecked;
    struct cgw_issuer **issuers; /* one for each entry of `config->jwt` */
    size_t issuer_count;
    cgw_introspection introspection;
} cgw_verifier;

void cgw_verifier_init(cgw_verifier *verifier, cgw_ipc *ipc, CURLM *multi);
/* Borrows `config` until the next call has returned. If this fails, some entry has no keys. */
bool cgw_verifier_configure(cgw_verifier *verifier, const cgw_auth_config *config, cgw_error *err);
/* Takes the event, for a later tick. */
void cgw_verifier_verify(cgw_verifier *verifier, cgw_auth_event *question);
/* Starts the fetches that are due, and checks tokens for a few milliseconds. Call it in every turn. */
void cgw_verifier_tick(cgw_verifier *verifier);
/* Whether the next tick has tokens to check. */
bool cgw_verifier_has_work(const cgw_verifier *verifier);
/* Drops the questions that are waiting. */
void cgw_verifier_free(cgw_verifier *verifier);
