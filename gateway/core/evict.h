/* evict.h: the ways in which the gateway ends sessions of its own accord. Private to core/. */
#pragma once

#include "core/manager_state.h"

/* Refuses new sessions from now on, and releases the sessions one by one, so that they do not all arrive at
 * the next gateway at once. */
void cgw_drain_begin(cgw_session_manager *manager);
/* Past limits.total_queued, the worker that holds the most ends its longest queues. */
void cgw_shed(cgw_session_manager *manager);
/* For an operator. False if this worker has no such session. */
bool cgw_evict_by_handle(cgw_session_manager *manager, uint64_t handle,
                         const struct in6_addr *operator_address);
/* Takes new revocations, and ends a slice of the sessions that they are about. */
void cgw_evict_revoked(cgw_session_manager *manager);
