/* address_limit.h: counts connections against the address of their client, under limits.sessions_per_address.
 * ipc/shares.h has the rule. Each worker calls it for its own connections. */
#pragma once

#include "http/worker.h"

#define CGW_TOO_MANY_CONNECTIONS ((cgw_status){429, "too many connections for limits.sessions_per_address"})

/* False if the address has all that it may. Otherwise sets `*share`, which was NULL; it stays so if the limit
 * is off, or the address is a trusted proxy's. */
bool cgw_address_limit_take(cgw_worker *worker, const struct in6_addr *address, cgw_share **share);
/* Leaves `*share` NULL, and accepts that. */
void cgw_address_limit_give_back(cgw_worker *worker, cgw_share **share);
