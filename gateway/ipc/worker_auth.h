/* worker_auth.h: a worker asks the auth thread to VERIFY a token, or to have the webhook AUTHORIZE a client.
 * Each gets one DECISION. */
#pragma once

#include <netinet/in.h>

#include "access/identity.h"
#include "ipc/event.h"
#include "ipc/status.h"

typedef struct {
    cgw_event head;
    enum cgw_auth_kind { CGW_EVENT_VERIFY, CGW_EVENT_AUTHORIZE, CGW_EVENT_DECISION } kind;
    unsigned worker;
    uint64_t id;             /* the ticket */
    char *token;             /* to verify */
    char *channel;           /* to authorize */
    struct in6_addr address; /* of that client, whose turn it goes by if there is no identity */
    bool publish;            /* on that channel; else subscribe */
    cgw_identity *identity;  /* who is to be authorized, or whose token was verified; or NULL */
    cgw_status status; /* 401 for a token, 403 from the webhook, or 503 if keys or the webhook are missing */
} cgw_auth_event;

#define CGW_NEW_AUTH_EVENT(...) CGW_EVENT_NEW(cgw_auth_event, CGW_AUTH_EVENT, __VA_ARGS__)
static inline void cgw_auth_event_clear(cgw_event *head)
{
    cgw_auth_event *event = (cgw_auth_event *)head;
    free(event->token);
    free(event->channel);
    cgw_identity_unref(event->identity);
}
