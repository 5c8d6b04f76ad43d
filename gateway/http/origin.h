/* origin.h: which pages may use the gateway: those of its own host, and those that `origins` lists. */
#pragma once

#include "http/head.h"

typedef enum {
    CGW_ORIGIN_REFUSED,
    CGW_ORIGIN_ALLOWED,  /* also a client that is no browser */
    CGW_ORIGIN_WILDCARD, /* allowed only by "*" in `origins`, so it must not act with the user's cookie */
} cgw_origin_trust;

/* Goes by Origin, or where a browser sends none, as for JSONP, by Referer. */
cgw_origin_trust cgw_origin_check(const cgw_head *head, const cgw_config *config, bool is_get);
