/* quota.h: keeps the limits that hold over all workers: on sessions, on each user's and each address's share,
 * and on the memory of subscriptions. A share is kept only while a limit needs it. Private to core/. */
#pragma once

#include "core/session_state.h"

/* Before a token is checked: the rates of handshakes, and whether the address has any room. */
cgw_status cgw_quota_check_handshake(cgw_session_manager *manager, const struct in6_addr *address);
/* Counts one more session in `shares`, which starts zeroed; or refuses it. `identity` may be NULL. */
cgw_status cgw_quota_take_session(cgw_session_manager *manager, const struct in6_addr *address,
                                  const cgw_identity *identity, cgw_session_shares *shares);
void cgw_quota_return_session(cgw_session_manager *manager, cgw_session_shares *shares);
/* A reload may have set a limit. The session counts against it, and stays even if it is past it. */
void cgw_quota_follow_config(cgw_session *session);

cgw_status cgw_quota_check_publish(cgw_session *session);
/* A new reference to the share that a client without a session counts in. */
cgw_share *cgw_quota_share_of(cgw_session_manager *manager, const cgw_identity *identity,
                              const struct in6_addr *address);
/* A token that comes without a session and is refused counts as a handshake of its address. */
cgw_status cgw_quota_check_token(cgw_session_manager *manager, const struct in6_addr *address,
                                 bool was_refused);
/* The rates of cgw_quota_check_publish, for a publish without a session, by its user, or else by its address.
 */
cgw_status cgw_quota_check_sessionless(cgw_session_manager *manager, const cgw_identity *identity,
                                       const struct in6_addr *address);

/* What the allocator and a map's slots add to a struct that is kept by name, at most. */
enum { CGW_ENTRY_OVERHEAD = 96 };

/* Counts memory against limits.total_subscribed, or gives it back. */
void cgw_quota_count_subscribed(cgw_session_manager *manager, int64_t bytes);
cgw_status cgw_quota_check_subscribed(const cgw_session_manager *manager);
