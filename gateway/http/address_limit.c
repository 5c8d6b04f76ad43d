#include "http/address_limit.h"

#include "http/head.h"

static void log_refusal(const struct in6_addr *address, int64_t limit)
{
    char text[INET6_ADDRSTRLEN];
    cgw_log(
        CGW_LOG_WARN,
        "%s has the %lld connections that limits.sessions_per_address allows; if it is a proxy, add it to "
        "trusted_proxies",
        cgw_address_text(address, text), (long long)limit);
}

bool cgw_address_limit_take(cgw_worker *worker, const struct in6_addr *address, cgw_share **share)
{
    int64_t limit = cgw_connections_per_address(worker->config->limits.sessions_per_address);
    if (!limit || cgw_is_trusted_proxy(worker->config, address))
        return true;
    cgw_share *found = cgw_share_of_address(worker->ipc->shares, address, worker->host.now.ms);
    if (cgw_share_take(&found->connections, limit)) {
        *share = found;
        return true;
    }
    cgw_share_unref(worker->ipc->shares, found, worker->host.now.ms);
    log_refusal(address, limit);
    return false;
}

void cgw_address_limit_give_back(cgw_worker *worker, cgw_share **share)
{
    if (!*share)
        return;
    cgw_count(&(*share)->connections, -1);
    cgw_share_unref(worker->ipc->shares, *share, worker->host.now.ms);
    *share = NULL;
}
