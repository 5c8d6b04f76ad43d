/* terminus.h: what a route reads on its broker, and under which names. The gateway, `doctor` and `forget`
 * must agree on these, and so must later releases. */
#pragma once

#include "history/store.h"

enum { CGW_DURABLE_NAME_MAX = 255 };

/* `terminus` points into the rest, and into the route. */
typedef struct {
    cgw_terminus terminus;
    cgw_target target;
    char name[CGW_DURABLE_NAME_MAX + 1];
} cgw_route_terminus;

/* The configured name, else the store's, else NULL. `store` may be NULL. */
const char *cgw_instance_name(const cgw_config *config, const cgw_store *store);
/* For a standing route. For one with links on demand, the terminus that stands for all of them. */
void cgw_route_terminus_of(const cgw_route *route, const char *instance, cgw_route_terminus *out);
/* Differs when `from`, of `route`, is another queue or subscription. It is stored, and never 0. */
uint64_t cgw_route_terminus_hash(const cgw_route *route, const cgw_route_terminus *from);
void cgw_durable_name(const char *instance, const char *channel_template, char out[CGW_DURABLE_NAME_MAX + 1]);
