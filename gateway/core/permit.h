/* permit.h: the status that a client gets for what a route's rules and mapping say. Pure; any thread. */
#pragma once

#include "access/rule.h"
#include "ipc/status.h"

#define CGW_NO_ROUTE ((cgw_status){403, "no route takes this channel"})

/* For DENY and NEEDS_TOKEN. */
cgw_status cgw_status_of_decision(cgw_decision decision);
/* For a channel that was mapped to a broker address. `identity` may be NULL. */
cgw_status cgw_status_of_mapping(cgw_map_result result, const cgw_identity *identity);
