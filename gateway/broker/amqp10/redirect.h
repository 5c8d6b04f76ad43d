/* redirect.h: where a broker sends a connection that it will not serve itself, as Artemis's connection
 * routers do, and whether the gateway may follow. Lives inside the connection. */
#pragma once

#include <proton/condition.h>

#include "config/config.h"

#define CGW_REDIRECT_CONDITION "amqp:connection:redirect"

enum { CGW_REDIRECT_HOPS_MAX = 5 };

typedef struct {
    unsigned hops; /* since the last of the broker's own URLs; with 0 the rest means nothing */
    cgw_broker_url url;
    char host[256];
} cgw_redirect;

/* Moves `redirect` on to the target of `condition`, which came over a connection with or without `tls`. The
 * target is reached in the same way, whatever the broker says. Without TLS, a password goes only to a host
 * that one of the broker's URLs names. False, with `err` filled, if the target must not or cannot be
 * followed. */
bool cgw_redirect_take(cgw_redirect *redirect, pn_condition_t *condition, const cgw_broker *broker, bool tls,
                       cgw_error *err);
