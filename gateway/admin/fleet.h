/* fleet.h: the other gateways' part in an answer of the admin API. The HTTP request that asked owns it. Admin
 * thread only. */
#pragma once

#include "admin/api.h"
#include "ipc/cluster_events.h"

/* A zeroed one has not been asked. */
typedef struct {
    uint64_t id;
    enum cgw_fleet_kind kind;
    char *answer; /* NULL until it has come */
} cgw_fleet_query;

/* `subject` may be NULL. */
void cgw_fleet_query_start(cgw_fleet_query *fleet, cgw_ipc *ipc, uint64_t id, enum cgw_fleet_kind kind,
                           const char *subject, const struct in6_addr *address);
void cgw_fleet_query_free(cgw_fleet_query *fleet);

/* Adds a worker's report to `query`, with `instance` in each of its sessions. */
void cgw_fleet_add_report(cgw_query *query, const char *report, const char *instance);
/* These take a query that has its answer, has waited in vain, or was never asked. */
cgw_api_reply cgw_fleet_answer_list(const cgw_fleet_query *fleet);
cgw_api_reply cgw_fleet_answer_query(const cgw_fleet_query *fleet, cgw_admin_kind question, cgw_query *query);
cgw_api_reply cgw_fleet_answer_revocation(const cgw_fleet_query *fleet, const cgw_revocation_answer *answer);
