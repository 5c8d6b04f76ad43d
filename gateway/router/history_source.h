/* history_source.h: the source of a route with a history. A message reaches the subscribers, and a durable
 * route's broker hears of it, only once it is stored. Private to router/. */
#pragma once

#include "ipc/store_router.h"
#include "router/source.h"

/* A publish on a local route. Its owner keeps it until `stored`, or cancels it by removing `link`. */
typedef struct cgw_append {
    cgw_draft draft;
    void (*stored)(struct cgw_append *append);
    uint64_t sequence; /* 0 until the history has room for it */
    cgw_list link;
} cgw_append;

cgw_source *cgw_history_source_open(cgw_route_state *state);
/* Takes the limits of the route's new configuration. */
void cgw_history_source_reconfigure(cgw_source *source);
void cgw_history_source_stored(cgw_source *source, const cgw_store_event *stored);
/* Takes the request. */
void cgw_history_source_read(cgw_source *source, cgw_router_request *read);
/* Appends keep their order. All must be over before the source is closed. */
void cgw_history_source_append(cgw_source *source, cgw_append *append);
