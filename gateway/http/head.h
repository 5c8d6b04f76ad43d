/* head.h: the headers of a request that matter here, and what they say about its client. */
#pragma once

#include <microhttpd.h>

#include "config/config.h"
#include "post/request.h"

/* Each is NULL if it is absent. They live in the library's pool until the request is complete. */
typedef struct {
    const char *host, *origin, *referer, *fetch_site, *authorization, *last_event_id;
    const char *forwarded_for, *forwarded_host, *forwarded_proto; /* only from a trusted proxy */
    const char *upgrade, *websocket_key, *websocket_version, *requested_headers;
    const char *browser_cookie, *token_cookie;
} cgw_head;

bool cgw_is_trusted_proxy(const cgw_config *config, const struct in6_addr *address);
void cgw_head_read(cgw_head *head, const cgw_config *config, struct MHD_Connection *mhd,
                   const struct in6_addr *peer);
/* Whether the client's own connection is TLS, here or at a trusted proxy. */
bool cgw_head_is_secure(const cgw_head *head, const cgw_config *config);
/* A request with the client's address, tokens and browser filled in. */
cgw_request cgw_head_request(const cgw_head *head, const cgw_config *config, const struct in6_addr *peer);
