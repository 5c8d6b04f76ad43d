/* mask.h: some applications name a channel after a session's id, which is a secret. Reports and events show
 * such a name masked. Private to core/. */
#pragma once

#include "core/session_state.h"

/* The name with each id masked, for the caller to free; or NULL if it has none. Both arguments may be NULL.
 */
char *cgw_mask_ids(const cgw_session *session, const char *channel);
