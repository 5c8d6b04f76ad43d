/* history_source.h: the source of a route with a history. A message reaches the subscribers, and a durable
 * route's broker hears of it, only once it is stored. Private to router/. */
#pragma once

#include "ipc/store_router.h"
#include "router/history_turns.h"
#include "router/source.h"

cgw_source *cgw_history_source_open(cgw_route_state *state, cgw_history_turns *turns);
/* Takes the limits of the route's new configuration. */
void cgw_history_source_reconfigure(cgw_source *source);
void cgw_history_source_stored(cgw_source *source, const cgw_store_event *stored);
/* Takes the request, a READ or a CANCEL_READ. */
void cgw_history_source_read(cgw_source *source, cgw_router_request *read);
/* Completes a READ for a peer, as cgw_histories says. False, and the caller keeps it, while the history may
 * lack what is coming. */
bool cgw_history_source_export(cgw_source *source, cgw_router_request *read, int64_t *read_ms);
/* For a local route, whose history is in memory: stores and delivers the message. */
void cgw_history_source_append(cgw_source *source, cgw_draft draft);
