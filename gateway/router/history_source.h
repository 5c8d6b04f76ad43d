/* history_source.h: the source of a route with a history. A message reaches the subscribers, and a durable
 * route's broker hears of it, only once it is stored. Private to router/. */
#pragma once

#include "router/source.h"

cgw_source *cgw_history_source_open(cgw_route_state *state);
/* Takes the limits of the route's new snapshot. */
void cgw_history_source_reconfigure(cgw_source *source);
void cgw_history_source_stored(cgw_source *source, const cgw_event *stored);
/* Takes the event. */
void cgw_history_source_read(cgw_source *source, cgw_event *read);

/* For a local route. Returns the message's sequence, or 0 if the history cannot take one just now. */
uint64_t cgw_history_source_append(cgw_source *source, cgw_draft *draft);
/* The last sequence that is stored. */
uint64_t cgw_history_source_stored_through(const cgw_source *source);
