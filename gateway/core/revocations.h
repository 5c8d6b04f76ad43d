/* revocations.h: a worker's copy of the revocations, and which tokens and sessions they are about. A check
 * costs the same however many there are, and a delivery makes none. Private to core/. */
#pragma once

#include "core/session_state.h"

#define CGW_TOKEN_REVOKED ((cgw_status){401, "the token was revoked"})

struct cgw_revocations *cgw_revocations_new(void);
/* Once every session has ended. */
void cgw_revocations_free(struct cgw_revocations *self);

/* Takes the changes that wait for this worker. */
void cgw_revocations_update(cgw_session_manager *manager);
/* `identity` may be NULL. */
bool cgw_revocations_refuse(cgw_session_manager *manager, const cgw_identity *identity);

/* Call it when a session has gained, changed or lost its identity. */
void cgw_revocations_watch(cgw_session *session);
/* Whether a change has yet to be checked against some sessions; and the next that it ends, or NULL. */
bool cgw_revocations_have_work(const cgw_session_manager *manager);
cgw_session *cgw_revocations_next_to_end(cgw_session_manager *manager);
