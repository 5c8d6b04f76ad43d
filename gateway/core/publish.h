/* publish.h: a protocol's call to publish for a session. It checks the limits, the route's rule and the
 * webhook, and then passes the message to the router, or on a local route straight to the workers. */
#pragma once

#include "core/interface.h"

/* Completes once the broker has the message, even if the session has ended by then. */
void cgw_publish(cgw_session *session, const cgw_publication *publication, cgw_completion *completion);
