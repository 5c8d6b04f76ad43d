/* table.h: finds the first route that matches a channel, in time that does not grow with the number of
 * routes. A configuration owns one. Once filled it is immutable, so any thread may use it. */
#pragma once

#include <stdint.h>

#include "mapping/mapping.h"

#define CGW_NO_ROUTE SIZE_MAX

typedef struct cgw_route_table cgw_route_table;

/* NULL if memory ran out. */
cgw_route_table *cgw_route_table_new(void);
/* Borrows `mapping`. Of several that take a channel, the lowest `route` wins. False if memory ran out. */
bool cgw_route_table_add(cgw_route_table *table, const cgw_mapping *mapping, size_t route);
/* The route that owns `channel`, or CGW_NO_ROUTE. */
size_t cgw_route_table_find(const cgw_route_table *table, const char *channel);
/* If the routes so far take every channel of `mapping` between them, one of those; else CGW_NO_ROUTE. */
size_t cgw_route_table_shadow(const cgw_route_table *table, const cgw_mapping *mapping);
/* Accepts NULL. */
void cgw_route_table_free(cgw_route_table *table);
