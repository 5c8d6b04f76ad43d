/* status.h: the gateway's state as one JSON object, which the console asks for every second. */
#pragma once

#include "admin/process.h"
#include "base/buf.h"
#include "config/config.h"

void cgw_status_write(cgw_buf *out, const cgw_config *config, cgw_usage usage);
