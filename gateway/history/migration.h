/* migration.h: the tables of history.db, as the steps that lead from an empty file to today's format. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

enum { CGW_STORE_FORMAT = 4 };

/* Inside the caller's transaction, so that a failure or a crash leaves the old format whole. `format` is the
 * file's, and 0 for an empty one. A failure leaves its cause in the connection. */
bool cgw_migration_run(sqlite3 *connection, int format);
