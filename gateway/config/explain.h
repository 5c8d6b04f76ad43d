/* explain.h: the text of `cometgw explain` and /api/explain: the route, address and rules of a channel. */
#pragma once

#include "base/buf.h"
#include "config/config.h"

/* Appends lines of plain text. `channel` may be any bytes. False if no route takes it. */
bool cgw_explain(const cgw_config *config, const char *channel, cgw_buf *out);
