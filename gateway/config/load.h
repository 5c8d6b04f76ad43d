/* load.h: makes a configuration from a file, flags and variables. The caller owns one reference to the
 * result. */
#pragma once

#include "config/config.h"

/* Reads the file, which may be NULL, with `overrides` on top. With neither a file nor a broker, every channel
 * is local and open, and a warning says so. Touches no network. On failure returns NULL, and `err` reads
 * "FILE:LINE:COLUMN: cause". */
cgw_config *cgw_config_compose(const char *file, cgw_overrides overrides, cgw_error *err);
/* The same for text in memory, with no overrides; `file` names it, and relative paths start beside it. */
cgw_config *cgw_config_parse(const char *file, const char *text, size_t len, cgw_error *err);
/* Reads one dotted key, so that a mistake in another does not matter. The rest get defaults. */
cgw_config *cgw_config_compose_key(const char *file, cgw_overrides overrides, const char *key,
                                   cgw_error *err);
/* Reads the files of `running` again, under the same overrides. */
cgw_config *cgw_config_reload(const cgw_config *running, cgw_error *err);
