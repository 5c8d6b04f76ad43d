/* head.h: the request headers that the gateway reads, and what they say of the client: its address, tokens
 * and origin, and whether it uses TLS. A head lives on the stack of the worker that serves the request. */
#pragma once

#include "http/mhd.h"
#include "ipc/request.h"

/* Each is NULL if it is absent. They live in the library's pool until the request is complete. */
typedef struct {
    const char *host, *origin, *referer, *fetch_site, *authorization, *last_event_id;
    const char *content_type, *idempotency_key;
    const char *forwarded_for, *forwarded_host, *forwarded_proto; /* only from a trusted proxy */
    const char *websocket_key, *websocket_version, *requested_headers;
    const char *browser_cookie, *token_cookie;
} cgw_head;

/* Addresses are kept as IPv6. */
static inline struct in6_addr cgw_mapped_address(struct in_addr v4)
{
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(mapped.s6_addr + 12, &v4, sizeof v4);
    return mapped;
}

bool cgw_is_trusted_proxy(const cgw_config *config, const struct in6_addr *address);
void cgw_head_read(cgw_head *head, const cgw_config *config, cgw_mhd_connection *mhd,
                   const struct in6_addr *peer);
/* Whether the client's own connection is TLS, here or at a trusted proxy. */
bool cgw_head_is_secure(const cgw_head *head, const cgw_config *config);
/* A request with the client's address, tokens and browser filled in. */
cgw_request cgw_head_request(const cgw_head *head, const cgw_config *config, const struct in6_addr *peer);

/* The pages that may use the gateway are those of its own host, and those that `origins` lists. */
typedef enum {
    CGW_ORIGIN_REFUSED,
    CGW_ORIGIN_ALLOWED,  /* also a client that is no browser */
    CGW_ORIGIN_WILDCARD, /* allowed only by "*" in `origins`, so it must not act with the user's cookie */
} cgw_origin_trust;

/* Goes by Origin, or where a browser sends none, as for JSONP, by Referer. */
cgw_origin_trust cgw_origin_check(const cgw_head *head, const cgw_config *config, bool is_get);
