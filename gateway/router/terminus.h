/* terminus.h: what a route reads on its broker, and under which names. The gateway, `doctor` and `forget`
 * must agree on these, and so must later releases. */
#pragma once

#include "history/store.h"

enum { CGW_SOURCE_NAME_MAX = 255 };

/* `terminus` points into the rest, and into the route. */
typedef struct {
    cgw_terminus terminus;
    cgw_target target;
    char name[CGW_SOURCE_NAME_MAX + 1];
} cgw_source;

/* The configured name, else the store's, else NULL. `store` may be NULL. */
const char *cgw_source_instance(const cgw_config *config, const cgw_store *store);
/* For a standing route. For one with links on demand, the terminus that stands for all of them. */
void cgw_source_of_route(const cgw_route *route, const char *instance, cgw_source *out);
/* Differs when `source`, of `route`, is another queue or subscription. It is stored, and never 0. */
uint64_t cgw_source_hash(const cgw_route *route, const cgw_source *source);
void cgw_source_durable_name(const char *instance, const char *channel_template,
                             char out[CGW_SOURCE_NAME_MAX + 1]);
