/* status.h: the body of GET /api/status, which the console asks for every second. Admin thread only. */
#pragma once

#include <jansson.h>

#include "admin/process.h"
#include "config/config.h"

/* Why the gateway should get no new clients ("stuck", "draining" or "starting"), or NULL. */
const char *cgw_admin_unready(void);
/* A local route is always up, as it has no link to lose. */
bool cgw_admin_route_is_up(const cgw_route *route);
/* The caller owns the result. */
json_t *cgw_admin_status(const cgw_config *config, cgw_usage usage);
