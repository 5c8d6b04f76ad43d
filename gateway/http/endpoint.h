/* endpoint.h: where every request to the main port arrives, on its connection's worker. It reads the body,
 * checks the sizes and the origin, and picks a transport or a file. */
#pragma once

#include "http/connection.h"

/* One of cgw_mhd_handlers. */
bool cgw_endpoint_on_request(cgw_connection *connection, cgw_request_part part, const char *method,
                             const char *path, cgw_text body);
