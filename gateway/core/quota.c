#include "core/quota.h"

#include "core/audit.h"
#include "core/rate_limit.h"

#define OVER_PUBLISH_RATE ((cgw_status){429, "over limits.publish_rate"})
#define OVER_ADDRESS_RATE ((cgw_status){429, "over limits.handshake_rate_per_address"})
#define OVER_USER_RATE ((cgw_status){429, "over limits.publish_rate_per_user"})

static cgw_status refuse_address(void)
{
    cgw_log(CGW_LOG_WARN, "a new session was refused: its address has reached limits.sessions_per_address; "
                          "if that is a proxy, name it in trusted_proxies");
    return (cgw_status){429, "over limits.sessions_per_address"};
}

static cgw_status audit(cgw_session_manager *manager, const struct in6_addr *address,
                        const cgw_identity *identity, cgw_status status)
{
    return cgw_audit_refusal(manager, &(cgw_refusal){"connect", status, NULL, identity, address});
}

/* The address's limits come first, so that a handshake that they refuse spends none of handshake_rate. */
cgw_status cgw_quota_check_handshake(cgw_session_manager *manager, const struct in6_addr *address)
{
    int64_t sessions = manager->config->limits.sessions_per_address;
    int64_t rate = manager->config->limits.handshake_rate_per_address;
    cgw_status status = CGW_OK;
    if (sessions || rate) {
        cgw_share *share = cgw_share_of_address(manager->ipc->shares, address, manager->now->ms);
        if (sessions && share->sessions >= sessions)
            status = refuse_address();
        else if (!cgw_rate_limit_allows(&share->handshakes, 1, rate, manager->now))
            status = OVER_ADDRESS_RATE;
        cgw_share_unref(manager->ipc->shares, share, manager->now->ms);
    }
    if (!status.code && !cgw_rate_limit_allows(&manager->ipc->session_allowance, 1,
                                               manager->config->limits.handshake_rate, manager->now))
        status = (cgw_status){429, "over limits.handshake_rate"};
    return audit(manager, address, NULL, status);
}

static bool counts_users(const cgw_config *config)
{
    return config->limits.sessions_per_user || config->limits.publish_rate_per_user;
}

/* Takes the reference to `share`, which it keeps in `place` unless it is full. */
static bool join(cgw_session_manager *manager, cgw_share **place, cgw_share *share, int64_t limit)
{
    if (cgw_share_take(&share->sessions, limit))
        *place = share;
    else
        cgw_share_unref(manager->ipc->shares, share, manager->now->ms);
    return *place != NULL;
}

static void leave(cgw_session_manager *manager, cgw_share **place)
{
    if (*place)
        cgw_count(&(*place)->sessions, -1);
    cgw_share_unref(manager->ipc->shares, *place, manager->now->ms);
    *place = NULL;
}

cgw_status cgw_quota_take_session(cgw_session_manager *manager, const struct in6_addr *address,
                                  const cgw_identity *identity, cgw_session_shares *shares)
{
    const cgw_config *config = manager->config;
    cgw_ipc *ipc = manager->ipc;
    if (!cgw_share_take(&ipc->sessions, config->limits.sessions)) {
        cgw_log(CGW_LOG_WARN,
                "a new session was refused: limits.sessions is reached; raise it, or add a gateway");
        return audit(manager, address, identity, (cgw_status){429, "over limits.sessions"});
    }
    cgw_status status = CGW_OK;
    if (config->limits.sessions_per_address &&
        !join(manager, &shares->address, cgw_share_of_address(ipc->shares, address, manager->now->ms),
              config->limits.sessions_per_address))
        status = refuse_address();
    else if (identity && counts_users(config) &&
             !join(manager, &shares->user, cgw_share_of_user(ipc->shares, identity->user, manager->now->ms),
                   config->limits.sessions_per_user))
        status = (cgw_status){429, "over limits.sessions_per_user"};
    if (status.code) {
        cgw_quota_return_session(manager, shares);
        cgw_rate_limit_refund(&ipc->session_allowance, config->limits.handshake_rate);
    }
    return audit(manager, address, identity, status);
}

void cgw_quota_return_session(cgw_session_manager *manager, cgw_session_shares *shares)
{
    cgw_count(&manager->ipc->sessions, -1);
    leave(manager, &shares->address);
    leave(manager, &shares->user);
}

void cgw_quota_follow_config(cgw_session *session)
{
    cgw_session_manager *manager = session->manager;
    cgw_shares *all = manager->ipc->shares;
    cgw_session_shares *own = &session->shares;
    if (!own->address && manager->config->limits.sessions_per_address)
        join(manager, &own->address, cgw_share_of_address(all, &session->address, manager->now->ms), 0);
    if (!own->user && session->identity && counts_users(manager->config))
        join(manager, &own->user, cgw_share_of_user(all, session->identity->user, manager->now->ms), 0);
}

cgw_status cgw_quota_check_publish(cgw_session *session)
{
    const cgw_config *config = session->manager->config;
    const cgw_now *now = session->manager->now;
    if (!cgw_rate_limit_allows(&session->publish_allowance, 1, config->limits.publish_rate, now))
        return OVER_PUBLISH_RATE;
    if (session->shares.user && !cgw_rate_limit_allows(&session->shares.user->publishes, 1,
                                                       config->limits.publish_rate_per_user, now))
        return OVER_USER_RATE;
    return CGW_OK;
}

cgw_share *cgw_quota_share_of(cgw_session_manager *manager, const cgw_identity *identity,
                              const struct in6_addr *address)
{
    cgw_shares *all = manager->ipc->shares;
    return identity ? cgw_share_of_user(all, identity->user, manager->now->ms)
                    : cgw_share_of_address(all, address, manager->now->ms);
}

cgw_status cgw_quota_check_token(cgw_session_manager *manager, const struct in6_addr *address,
                                 bool was_refused)
{
    int64_t rate = manager->config->limits.handshake_rate_per_address;
    if (!rate)
        return CGW_OK;
    cgw_share *share = cgw_quota_share_of(manager, NULL, address);
    bool allows = cgw_rate_limit_allows(&share->handshakes, 1, rate, manager->now);
    if (allows && !was_refused)
        cgw_rate_limit_refund(&share->handshakes, rate);
    cgw_share_unref(manager->ipc->shares, share, manager->now->ms);
    return allows ? CGW_OK : OVER_ADDRESS_RATE;
}

cgw_status cgw_quota_check_sessionless(cgw_session_manager *manager, const cgw_identity *identity,
                                       const struct in6_addr *address)
{
    cgw_shares *all = manager->ipc->shares;
    const cgw_now *now = manager->now;
    cgw_share *share = cgw_quota_share_of(manager, identity, address);
    cgw_status status = CGW_OK;
    if (!cgw_rate_limit_allows(&share->sessionless, 1, manager->config->limits.publish_rate, now))
        status = OVER_PUBLISH_RATE;
    else if (!cgw_rate_limit_allows(&share->publishes, 1, manager->config->limits.publish_rate_per_user, now))
        status = OVER_USER_RATE;
    cgw_share_unref(all, share, now->ms);
    return status;
}

void cgw_quota_count_subscribed(cgw_session_manager *manager, int64_t bytes)
{
    cgw_count(&manager->ipc->subscribed_bytes, bytes);
}

cgw_status cgw_quota_check_subscribed(const cgw_session_manager *manager)
{
    int64_t limit = manager->config->limits.total_subscribed;
    if (!limit || manager->ipc->subscribed_bytes <= limit)
        return CGW_OK;
    cgw_log(CGW_LOG_WARN, "a subscribe was refused: limits.total_subscribed is reached; raise it, or set "
                          "limits.sessions_per_address so that one client cannot take it all");
    return (cgw_status){429, "over limits.total_subscribed"};
}
