/* files.h: answers a GET with a file: one of the `static` folder, or the browser helper that is built in. The
 * connection's worker opens it, and keeps no cache. */
#pragma once

#include "http/connection.h"

/* `path` is decoded. Nothing whose name starts with a dot is served, which also rules out "..". */
void cgw_files_serve_static(cgw_connection *connection, const char *folder, const char *path);
/* False if `name` is neither one of the helper's files, nor Faye's client, for which it gives a 404. */
bool cgw_files_serve_helper(cgw_connection *connection, const char *name);
