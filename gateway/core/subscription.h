/* subscription.h: the life of a subscription: which routes a session may read by a name, and the bindings
 * that follow. Private to core/. */
#pragma once

#include "core/binding.h"

/* `name` is a valid channel or pattern. */
cgw_subscription *cgw_subscription_new(cgw_session_manager *manager, const char *name, cgw_terms terms);
/* Whether only the webhook can say if the session may read some route by this name. */
bool cgw_subscription_needs_webhook(const cgw_session *session, const char *name);
/* Gives a subscription that has none a binding for each feed that the session may read by it. */
cgw_status cgw_subscription_resolve(cgw_subscription *subscription, cgw_session *session);
/* Makes it the session's, and starts its bindings. */
void cgw_subscription_activate(cgw_subscription *subscription, cgw_session *session);
void cgw_subscription_free(cgw_subscription *subscription);
/* Frees an active one, and tells its session. */
void cgw_revoke(cgw_subscription *subscription);

/* Tells the router whether the session is away, for each of its queues. */
void cgw_subscriptions_pause_queues(cgw_session *session);
void cgw_subscriptions_free(cgw_session *session);

/* After a reload or a new token, resolves each subscription again; what the webhook said still holds. One
 * that keeps its feeds misses nothing, and the session is told of any other. */
void cgw_recheck(cgw_session *session);
/* Asks the webhook again about each subscription that it allowed. They flow until it answers. */
void cgw_recheck_with_webhook(cgw_session *session);
void cgw_recheck_read_decision(cgw_session_manager *manager, const cgw_auth_event *event);
