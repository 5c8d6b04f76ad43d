/* figures.h: the readings of base/stats.h that the metrics and the console share. */
#pragma once

#include "base/stats.h"
#include "config/config.h"

/* Adds up every worker's counters into `sum`, which starts zeroed. */
void cgw_figures_add_workers(cgw_worker_stats *sum);
/* A local route has no link to lose. */
bool cgw_figures_route_is_up(const cgw_route *route);
/* Why the gateway should get no new clients ("starting" or "draining"), or NULL. */
const char *cgw_figures_unready(void);
