/* forward.h: a publish on its way through the router, until the broker's outcome and, on a reply route, the
 * last reply. The router keeps the order of a worker's publishes. Private to core/. */
#pragma once

#include "core/session_state.h"

/* A publish that its route allows. All is borrowed. */
typedef struct {
    cgw_session_manager *manager;
    cgw_session *session;   /* or NULL */
    cgw_identity *identity; /* or NULL */
    const struct in6_addr *from;
    const cgw_route *route;
    const char *address; /* NULL on a local route */
    const cgw_publication *publication;
    cgw_publish_key key;
    const char *web_feed; /* or NULL */
} cgw_allowed_publish;

void cgw_forward(const cgw_allowed_publish *allowed, cgw_completion *completion);
void cgw_forward_read_outcome(cgw_session_manager *manager, const cgw_router_event *event);
void cgw_forward_read_reply(cgw_session_manager *manager, const cgw_router_event *event);
/* Fails with 504 each publish that has no outcome yet. */
void cgw_forwards_give_up(cgw_session_manager *manager);
void cgw_forwards_free(cgw_session_manager *manager);
