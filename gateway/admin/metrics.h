/* metrics.h: the body of GET /metrics: base/stats.h in Prometheus's text format. Admin thread only. */
#pragma once

#include "admin/process.h"
#include "base/buf.h"
#include "config/config.h"

/* Covers the routes and brokers of `config`. */
void cgw_metrics_write(cgw_buf *out, const cgw_config *config, cgw_process *process);
