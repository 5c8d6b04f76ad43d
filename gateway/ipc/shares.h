/* shares.h: what each user and each address holds, counted over all workers, for the limits that give each a
 * fair share. Any worker's thread. Only finding a share and dropping it take a lock. */
#pragma once

#include <netinet/in.h>

#include "base/stats.h"
#include "base/text.h"

typedef struct cgw_shares cgw_shares;

typedef struct {
    cgw_counter sessions;
    cgw_counter connections;      /* of an address */
    cgw_counter publishing_bytes; /* of its publishes that have no session, and still wait */
    /* Allowances, for core/rate_limit.h. The last is for the publishes that have no session. */
    cgw_counter handshakes, publishes, sessionless;
} cgw_share;

cgw_shares *cgw_shares_new(void);
/* Once every reference is dropped. */
void cgw_shares_free(cgw_shares *shares);

/* The bytes that tell one client's address from another's: all of a mapped IPv4 one, and the /64 of IPv6. */
static inline cgw_text cgw_address_bytes(const struct in6_addr *address)
{
    return (cgw_text){(const char *)address,
                      IN6_IS_ADDR_V4MAPPED(address) ? sizeof *address : sizeof *address / 2};
}

/* For people to read: a mapped address in the form of IPv4. Returns `text`. */
const char *cgw_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

/* Each returns a new reference. */
cgw_share *cgw_share_of_user(cgw_shares *shares, const char *user, int64_t now_ms);
cgw_share *cgw_share_of_address(cgw_shares *shares, const struct in6_addr *address, int64_t now_ms);
/* A share outlives its last reference by a second, so that leaving does not refill its allowance. Accepts
 * NULL. */
void cgw_share_unref(cgw_shares *shares, cgw_share *share, int64_t now_ms);

/* Adds one to `count`, unless it has reached `limit`. A limit of 0 is none. */
bool cgw_share_take(cgw_counter *count, int64_t limit);

/* Connections count against limits.sessions_per_address whether or not they make a session. An address may
 * hold two for each session, as long-polling needs, and a few more for a page's files. One past that is
 * refused with 429 if it has sent a request, and else closed. 0 if there is no limit. */
static inline int64_t cgw_connections_per_address(int64_t sessions_per_address)
{
    return sessions_per_address ? 2 * sessions_per_address + 8 : 0;
}
