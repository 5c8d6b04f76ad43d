/* audit.h: records what happens to a worker's sessions as the events of ipc/audit.h. Private to core/. */
#pragma once

#include "core/session_state.h"

/* Once it is admitted, and again after a reload, which may have switched an output on. */
void cgw_audit_session(cgw_session *session);
void cgw_audit_session_ended(cgw_session *session, cgw_end_reason reason);
/* `audited` is the subscription's own set of the outputs that know of it, so neither call tells one twice.
 * `reason` may be NULL. */
void cgw_audit_subscribed(cgw_session *session, const char *name, unsigned char *audited);
void cgw_audit_unsubscribed(cgw_session *session, const char *name, unsigned char *audited,
                            const char *reason);
void cgw_audit_operator_ends(cgw_session *session, const struct in6_addr *operator_address);

/* Only `action` and `status` must be given, and `address` if there is no session. */
typedef struct {
    const char *action;
    cgw_status status;
    const cgw_session *session;
    const cgw_identity *identity;
    const struct in6_addr *address;
    const char *channel;
} cgw_refusal;

/* Records it unless its status is a success. Returns that status. */
cgw_status cgw_audit_refusal(cgw_session_manager *manager, const cgw_refusal *refusal);
