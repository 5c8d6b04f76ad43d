/* backup.h: copies `data_dir`, whether or not a gateway is using it. Waits for the disk. */
#pragma once

#include "base/error.h"

/* Makes the folder `target`, which must not exist, and which appears whole or not at all. The copy keeps the
 * store's format, and has a gap at the end of each history. `instance` is the configured name, or NULL. */
bool cgw_backup_make(const char *data_dir, const char *instance, const char *target, cgw_error *err);
