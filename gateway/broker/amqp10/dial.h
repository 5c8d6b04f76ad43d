/* dial.h: what may block before a connection is tried, done on a thread of its own: resolving the broker's
 * name, and reading its TLS files. The connection owns it, and calls these from its own thread. */
#pragma once

#include <proton/proactor.h>
#include <proton/ssl.h>

#include "config/config.h"

typedef struct cgw_dial cgw_dial;

enum { CGW_DIAL_ADDRESSES_MAX = 8 };

typedef struct {
    char addresses[CGW_DIAL_ADDRESSES_MAX][80]; /* numeric, as the proactor takes them */
    size_t count;                               /* 0: it failed, and `fault` says why */
    pn_ssl_domain_t *tls;                       /* NULL for plain AMQP */
    cgw_error fault;
} cgw_dial_result;

/* Refs `config`, which owns `broker`, and copies `url`. Interrupts `proactor` when it is done. */
cgw_dial *cgw_dial_start(pn_proactor_t *proactor, cgw_config *config, const cgw_broker *broker,
                         const cgw_broker_url *url);
/* NULL until it is done. */
const cgw_dial_result *cgw_dial_poll(cgw_dial *dial);
/* Does not wait for a name server. Accepts NULL. */
void cgw_dial_free(cgw_dial *dial);
