/* authorize.h: who may use the console. With `admin.token`, whoever has it. Without, only programs on this
 * machine and the console's own page: a browser will also reach a loopback port for any site it shows. */
#pragma once

#include <stdbool.h>

/* A request's headers; NULL where one is missing. */
typedef struct {
    const char *authorization, *host, *origin;
    const char *fetch_site; /* Sec-Fetch-Site */
    bool forwarded;         /* a proxy passed it on */
} cgw_admin_headers;

typedef enum {
    CGW_ADMIN_ALLOWED,
    CGW_ADMIN_NO_TOKEN,
    CGW_ADMIN_WRONG_TOKEN,
    CGW_ADMIN_EXPOSED,    /* no token is set, and the port can be reached from other machines */
    CGW_ADMIN_OTHER_HOST, /* no token is set, and the request was meant for a name that is not loopback */
    CGW_ADMIN_OTHER_SITE, /* no token is set, and another site's page sent the request */
} cgw_admin_access;

/* `token` is `admin.token` or NULL; `on_loopback` says where the port listens. */
cgw_admin_access cgw_admin_authorize(const char *token, bool on_loopback, const cgw_admin_headers *headers);
/* Whether a bound socket can be reached from this machine only. */
bool cgw_socket_is_loopback(int socket_fd);
