/* publish.h: a protocol's call to publish for a session. It checks the limits, the route's rule and the
 * webhook, and then passes the message to the router, or on a local route straight to the workers. */
#pragma once

#include "core/interface.h"
#include "ipc/worker_router.h"

/* Completes once the broker has the message, even if the session has ended by then. */
void cgw_publish(cgw_session *session, const cgw_publication *publication, cgw_completion *completion);

/* For the core. */
void cgw_publish_read_outcome(cgw_session_manager *manager, const cgw_router_event *event);
void cgw_publish_read_answer(cgw_session_manager *manager, const cgw_router_event *event);
/* Fails with 504 each publish that has no outcome yet. */
void cgw_publishes_give_up(cgw_session_manager *manager);
void cgw_publishes_free(cgw_session_manager *manager);
