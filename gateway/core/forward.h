/* forward.h: a publish on its way through the router, until the broker's outcome and, on a reply route, the
 * last answer. The router keeps the order of a worker's publishes. Private to core/. */
#pragma once

#include "core/operation.h"

/* `address` is NULL on a local route. */
void cgw_forward(cgw_session *session, const cgw_route *route, const char *address,
                 const cgw_publication *publication, cgw_completion *completion);
void cgw_forward_read_outcome(cgw_session_manager *manager, const cgw_router_event *event);
void cgw_forward_read_answer(cgw_session_manager *manager, const cgw_router_event *event);

/* Whether the session waits for an outcome or an answer. */
bool cgw_own_publishes_is_waiting(const cgw_session *session);
/* Its publishes are still completed. */
void cgw_own_publishes_free(cgw_session *session);
/* Fails with 504 each publish that has no outcome yet. */
void cgw_publishes_give_up(cgw_session_manager *manager);
void cgw_publishes_free(cgw_session_manager *manager);
