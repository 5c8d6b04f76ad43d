/* session.h: a subscription's session in the core, which applies the route's rule, the limits and the token's
 * expiry, and holds the messages that wait. One that ends is opened again from the subscription's cursors,
 * with the same token. If that is refused, so is the subscription. */
#pragma once

#include "protocol/websub/subscription.h"

/* For a new subscription. One that is unverified goes on with its `opened`. */
void cgw_hub_session_open(cgw_hub_subscription *self);
/* Leaves the one that it has, and opens another. */
void cgw_hub_session_reopen(cgw_hub_subscription *self);
/* Its terms have a newer token of the same user. */
void cgw_hub_session_renew(cgw_hub_subscription *self);
