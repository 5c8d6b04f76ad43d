/* introspected.h: a session whose token was introspected. Only its provider knows whether the token still
 * holds, so the session keeps it, and has it checked again each time that the last answer runs out.
 * Private to core/. */
#pragma once

#include "core/interface.h"

/* The session's identity has just come from `token`, of any kind. Forgets the token before it. */
void cgw_introspected_follow(cgw_session *session, cgw_text token);
