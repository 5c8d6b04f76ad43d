/* fan_out.h: takes a feed's messages, and its changes of state, to the sessions that are bound to it.
 * Private to core/. */
#pragma once

#include "core/manager_state.h"

void cgw_fan_out_state(cgw_session_manager *manager, const cgw_router_event *event);
void cgw_fan_out_delivery(cgw_session_manager *manager, const cgw_router_event *event);
/* For a message of a local route without a history, which the router never sees. */
void cgw_fan_out_local(cgw_session_manager *manager, uint64_t route, cgw_message *message);
