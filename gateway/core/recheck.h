/* recheck.h: after a reload or a new token, subscriptions are resolved again. One that keeps its feeds misses
 * nothing; the session is told of any other. Private to core/. */
#pragma once

#include "core/subscription.h"

/* What the webhook said before still holds. */
void cgw_recheck(cgw_session *session);
/* Asks the webhook again about each subscription that it allowed. They flow until it answers. */
void cgw_recheck_with_webhook(cgw_session *session);
void cgw_recheck_read_decision(cgw_session_manager *manager, const cgw_auth_event *event);
/* Ends a subscription, and tells its session. */
void cgw_revoke(cgw_subscription *subscription);
