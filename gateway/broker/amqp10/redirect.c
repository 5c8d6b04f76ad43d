#include "broker/amqp10/redirect.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "broker/amqp10/data.h"

/* AMQP gives the port no type. Each getter returns 0 for a type that is not its own. */
static int64_t current_port(pn_data_t *data)
{
    return (int64_t)pn_data_get_int(data) + pn_data_get_uint(data) + pn_data_get_ushort(data) +
           pn_data_get_long(data);
}

static bool is_host(cgw_text host, size_t room)
{
    for (size_t i = 0; i < host.len; i++)
        if (!isalnum((unsigned char)host.at[i]) && (!host.at[i] || !strchr(".-_:", host.at[i])))
            return false;
    return host.len > 0 && host.len < room;
}

/* A host that the file lists only with TLS has not been trusted with a password in the clear. */
static bool is_listed_without_tls(const cgw_broker *broker, cgw_text host)
{
    for (size_t i = 0; i < broker->url_count; i++) {
        const char *listed = broker->urls[i].endpoint.host;
        if (!broker->urls[i].tls && strlen(listed) == host.len && strncasecmp(listed, host.at, host.len) == 0)
            return true;
    }
    return false;
}

bool cgw_redirect_take(cgw_redirect *redirect, pn_condition_t *condition, const cgw_broker *broker, bool tls,
                       cgw_error *err)
{
    pn_data_t *info = pn_condition_info(condition);
    cgw_text host = cgw_data_text(info, "network-host");
    int64_t port = cgw_data_find(info, "port") ? current_port(info) : 0;
    if (!is_host(host, sizeof redirect->host) || port < 1 || port > UINT16_MAX)
        return cgw_fail(err, "the broker redirected the connection, but to no valid host and port; check the "
                             "connectors of its connection router");
    if (redirect->hops == CGW_REDIRECT_HOPS_MAX)
        return cgw_fail(err,
                        "the connection was redirected more than %d times; check that the broker's "
                        "connection routers do not point at each other",
                        CGW_REDIRECT_HOPS_MAX);
    if (!tls && broker->user && !is_listed_without_tls(broker, host))
        return cgw_fail(
            err,
            "the broker redirected the connection to %.*s:%u, and without TLS the password goes only "
            "to hosts in \"url\"; use amqps://, or add that host to \"url\"",
            (int)host.len, host.at, (unsigned)port);
    (void)snprintf(redirect->host, sizeof redirect->host, "%.*s", (int)host.len, host.at);
    redirect->url = (cgw_broker_url){.endpoint = {redirect->host, (uint16_t)port}, .tls = tls};
    redirect->hops++;
    return true;
}
