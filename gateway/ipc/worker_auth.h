/* worker_auth.h: a worker asks the auth thread to VERIFY a token, or to have the webhook AUTHORIZE a client.
 * Each gets one DECISION.
 *
 * VERIFY_LOGOUT is for a logout token of OpenID Connect Back-Channel Logout 1.0. The identity in its DECISION
 * says whom to sign out: it has `issued_ms`, and `sid` or `subject` or both. Its `user` is NULL if the token
 * lacks the claim that names users.
 *
 * A VERIFY with an `identity` checks the token of a live session again. */
#pragma once

#include <netinet/in.h>

#include "access/identity.h"
#include "ipc/event.h"
#include "ipc/status.h"

typedef struct {
    cgw_event head;
    enum cgw_auth_kind {
        CGW_EVENT_VERIFY,
        CGW_EVENT_VERIFY_LOGOUT,
        CGW_EVENT_AUTHORIZE,
        CGW_EVENT_DECISION
    } kind;
    unsigned worker;
    uint64_t id;             /* the ticket */
    char *token;             /* to verify */
    char *channel;           /* to authorize */
    struct in6_addr address; /* of the client, whose turn it goes by if there is no identity */
    bool publish;            /* on that channel; else subscribe */
    cgw_identity *identity;  /* who is to be authorized, or whose token was verified; or NULL */
    /* 401 for a token, 403 from the webhook, 429 for an address with too many bad tokens, or 503 if a
     * provider or the webhook is missing */
    cgw_status status;
    char *cause; /* why a token did not pass, for an operator and never for a client; or NULL */
    /* The auth thread's own notes on a question. */
    int64_t deadline_ms;
    bool waited_for_keys;
} cgw_auth_event;

#define CGW_NEW_AUTH_EVENT(...) CGW_EVENT_NEW(cgw_auth_event, CGW_AUTH_EVENT, __VA_ARGS__)
static inline void cgw_auth_event_clear(cgw_event *head)
{
    cgw_auth_event *event = (cgw_auth_event *)head;
    free(event->token);
    free(event->channel);
    free(event->cause);
    cgw_identity_unref(event->identity);
}
