/* delivery.h: gives a subscription's messages to its callback, one at a time and in order. A message is tried
 * until the callback takes it. Meanwhile the rest wait in the session's outbox. */
#pragma once

#include "protocol/websub/subscription.h"

/* Starts the next delivery of an active subscription, if it has one and nothing else is under way. It does
 * not end the session. */
void cgw_hub_deliver(cgw_hub_subscription *self);
/* It goes on after a pause, by its `pause` timer. */
void cgw_hub_pause(cgw_hub_subscription *self, unsigned failures);
