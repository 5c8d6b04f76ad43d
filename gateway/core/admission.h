/* admission.h: a protocol's call to let a client in. The auth thread verifies
 * tokens. Without `auth.jwt` or `auth.introspection`, they are ignored. */
#pragma once

#include <netinet/in.h>

#include "core/interface.h"

typedef struct {
    const cgw_session_handler *handler;
    cgw_transport transport;
    struct in6_addr address;
    cgw_tokens tokens;
    bool acks; /* the client confirms every delivery, as a route with `require_ack` demands */
} cgw_applicant;

/* Checks the limits and the first token. The result has the new session, or the refusal. */
void cgw_session_open(cgw_session_manager *manager, const cgw_applicant *applicant,
                      cgw_completion *completion);
