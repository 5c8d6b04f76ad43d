/* leaving.h: unsubscribes from a hub that a feed no longer needs. It tries once: a hub that goes on
 * delivering gets 410. */
#pragma once

#include "base/map.h"
#include "websub/hub_request.h"

/* Set `loop`, and zero the rest. */
typedef struct {
    cgw_websub_loop *loop;
    cgw_map leavers; /* by token */
} cgw_leaving;

/* Takes the subscription, which may be none, and leaves it none. */
void cgw_leaving_add(cgw_leaving *leaving, cgw_feed_subscription *subscription);
/* The subscription with this token is wanted again, if it was being left. */
void cgw_leaving_cancel(cgw_leaving *leaving, const char *token);
void cgw_leaving_free(cgw_leaving *leaving);
