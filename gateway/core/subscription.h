/* subscription.h: the life of a subscription: which routes a session may read by a name, and the bindings
 * that follow. It keeps its name, and is resolved again when the configuration or the token changes. Private
 * to core/. */
#pragma once

#include "core/binding.h"

/* `name` is a valid channel or pattern. */
cgw_subscription *cgw_subscription_new(const char *name);
/* Whether only the webhook can say if the session may read some route by this name. */
bool cgw_subscription_needs_webhook(const cgw_session *session, const char *name);
/* Gives a subscription that has none a binding for each feed that the session may read by it. */
cgw_status cgw_subscription_resolve(cgw_subscription *subscription, cgw_session *session);
/* Makes it the session's, and starts its bindings. */
void cgw_subscription_activate(cgw_subscription *subscription, cgw_session *session);
void cgw_subscription_unbind(cgw_subscription *subscription);
void cgw_subscription_free(cgw_subscription *subscription);
void cgw_binding_free(cgw_binding *binding);

/* Tells the router whether the session is away, for each of its queues. */
void cgw_subscriptions_pause_queues(cgw_session *session);
void cgw_subscriptions_free(cgw_session *session);
