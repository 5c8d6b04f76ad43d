/* evict.h: the ways in which the gateway ends sessions of its own accord. */
#pragma once

#include "core/session.h"

/* Refuses handshakes from now on, and releases the sessions one by one, so that they do not all arrive at
 * the next gateway at once. */
void cgw_drain_begin(cgw_hub *hub);
/* Past limits.total_queued, the worker that holds the most ends its longest queues. */
void cgw_shed(cgw_hub *hub);
/* Answers an EVICT. */
void cgw_evict_by_handle(cgw_hub *hub, const cgw_letter *letter);
