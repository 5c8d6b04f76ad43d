/* publish.h: a protocol's calls to publish. Each checks the limits, the route's rule and the webhook, and
 * then passes the message to the router, or on a local route straight to the workers. */
#pragma once

#include <netinet/in.h>

#include "core/interface.h"

/* Completes once the broker has the message, even if the session has ended by then. */
void cgw_publish(cgw_session *session, const cgw_publication *publication, cgw_completion *completion);
/* For a client that has no session. It checks the first token, and counts the rates by user, or else by
 * address. On a reply route it completes with the first reply. */
void cgw_publish_sessionless(cgw_session_manager *manager, const struct in6_addr *address,
                             const cgw_tokens *tokens, const cgw_publication *publication,
                             cgw_completion *completion);
/* For what has provably come from `url`, a `feed` of the channel's route. The configuration has allowed that,
 * so no rule or rate applies. */
void cgw_publish_from_web_feed(cgw_session_manager *manager, const struct in6_addr *address, const char *url,
                               const cgw_publication *publication, cgw_completion *completion);
