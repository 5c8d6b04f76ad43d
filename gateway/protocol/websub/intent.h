/* intent.h: a subscription's life as WebSub describes it: the request, the verification of intent, the lease,
 * a renewal, and the end. */
#pragma once

#include "protocol/websub/subscription.h"

/* Checks the rule, answers its `asker` if it has one, and has the callback confirm it. */
void cgw_hub_verify(cgw_hub_subscription *self);
/* For one from `data_dir` that was verified. */
void cgw_hub_resume(cgw_hub_subscription *self);
/* The fleet has answered. */
void cgw_hub_finish_take_over(cgw_hub_subscription *self, cgw_text answer);
