/* endpoint.h: the library's request handler. It reads the body, checks the origin, and picks a transport. */
#pragma once

#include <microhttpd.h>

enum MHD_Result cgw_endpoint_handle(void *unused, struct MHD_Connection *mhd, const char *path,
                                    const char *method, const char *version, const char *upload,
                                    size_t *upload_size, void **context);
