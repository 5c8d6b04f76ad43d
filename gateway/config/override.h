/* override.h: writes flags and variables into a document, so that they are read and checked like any key. */
#pragma once

#include "config/reader.h"

/* Applies the configuration's overrides to `root`, which is NULL without a file. NULL on a fault. */
const cgw_node *cgw_overrides_apply(cgw_reader *reader, const cgw_node *root);
/* A document that has only the dotted `key` of `root`. */
const cgw_node *cgw_overrides_isolate(cgw_reader *reader, const cgw_node *root, const char *key);
/* Whether neither a file nor a flag names a broker or a route, so that every channel is local and open. */
bool cgw_overrides_leave_open(const cgw_config *config);
