/* positions.h: a client's cursor moves with its deliveries, so on a quiet channel of a busy route it would
 * outlive the history. A subscriber that asks is therefore told now and then how far the route has come.
 * Private to core/. */
#pragma once

#include "core/binding.h"

/* For an active subscription. */
void cgw_positions_follow(cgw_subscription *subscription);
