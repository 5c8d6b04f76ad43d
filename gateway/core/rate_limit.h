/* rate_limit.h: a rate limit kept in one counter: the time up to which the allowance is spent. Any thread. */
#pragma once

#include "base/clock.h"
#include "base/stats.h"

/* Allows `rate` events a second, and a burst of as many: all `count` of these, or none. A rate of 0 allows
 * all. */
bool cgw_rate_limit_allows(cgw_counter *allowance, int64_t count, int64_t rate, const cgw_now *now);
/* Takes back one event that was allowed. */
void cgw_rate_limit_refund(cgw_counter *allowance, int64_t rate);
