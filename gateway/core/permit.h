/* permit.h: whether a session may use a route, and the refusal to give if not. Pure; any thread. */
#pragma once

#include "access/rule.h"
#include "ipc/status.h"

#define CGW_NO_ROUTE ((cgw_status){403, "no route takes this channel"})

/* For DENY and NEEDS_TOKEN. */
cgw_status cgw_status_of_decision(cgw_decision decision);
/* Expands the route's templates for a channel and an identity, which may be NULL. */
cgw_status cgw_permit_target(const cgw_route *route, const char *channel, const cgw_identity *identity,
                             cgw_target *target);
/* For listening to a standing link, where the channel enters no address. */
cgw_status cgw_permit_standing(const cgw_route *route, const char *channel);
