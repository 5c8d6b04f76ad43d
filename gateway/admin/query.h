/* query.h: a search for sessions, or an order to end one. Workers own their sessions, so the admin thread
 * sends it to each worker and joins their reports. The HTTP request that asked owns it. */
#pragma once

#include <jansson.h>

#include "ipc/ipc.h"
#include "ipc/worker_admin.h"

typedef struct {
    uint64_t id;
    unsigned silent; /* workers that have yet to report */
    int64_t matched; /* sessions found, or evicted */
    size_t limit;    /* of a search's page; 0 keeps all that the workers report */
    json_t *reports; /* an array, or NULL before the first */
} cgw_query;

/* `query` starts zeroed. `kind` is INSPECT or EVICT. */
void cgw_query_start(cgw_query *query, cgw_ipc *ipc, cgw_admin_kind kind, uint64_t id, const char *subject,
                     const struct in6_addr *address);
/* Takes the text of a REPORT that bears the query's id. */
void cgw_query_add(cgw_query *query, const char *report);
/* What has come so far, for the caller to own: the body of GET /api/sessions. */
json_t *cgw_query_describe(const cgw_query *query);
void cgw_query_free(cgw_query *query);
