#include "broker/amqp10/redirect.h"

#include <ctype.h>
#include <proton/codec.h>
#include <stdio.h>
#include <strings.h>

#include "base/buf.h"

typedef struct {
    cgw_text host;
    int64_t port;
} target;

static cgw_text current_text(pn_data_t *data)
{
    pn_bytes_t bytes = pn_data_get_bytes(data);
    return (cgw_text){bytes.start, bytes.size};
}

/* AMQP gives the port no type. Each getter returns 0 for a type that is not its own. */
static int64_t current_port(pn_data_t *data)
{
    return (int64_t)pn_data_get_int(data) + pn_data_get_uint(data) + pn_data_get_ushort(data) +
           pn_data_get_long(data);
}

static target read_target(pn_data_t *info)
{
    target found = {0};
    pn_data_rewind(info);
    if (!pn_data_next(info) || pn_data_type(info) != PN_MAP || !pn_data_enter(info))
        return found;
    while (pn_data_next(info)) {
        cgw_text key = current_text(info);
        pn_data_next(info);
        if (cgw_text_is(key, "network-host"))
            found.host = current_text(info);
        else if (cgw_text_is(key, "port"))
            found.port = current_port(info);
    }
    return found;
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
    target next = read_target(pn_condition_info(condition));
    if (!is_host(next.host, sizeof redirect->host) || next.port < 1 || next.port > UINT16_MAX)
        return cgw_fail(err, "the broker redirected the connection, but to no valid host and port; check the "
                             "connectors of its connection router");
    if (redirect->hops == CGW_REDIRECT_HOPS_MAX)
        return cgw_fail(err,
                        "the connection was redirected more than %d times; check that the broker's "
                        "connection routers do not point at each other",
                        CGW_REDIRECT_HOPS_MAX);
    if (!tls && broker->user && !is_listed_without_tls(broker, next.host))
        return cgw_fail(
            err,
            "the broker redirected the connection to %.*s:%u, and without TLS the password goes only "
            "to hosts in \"url\"; use amqps://, or add that host to \"url\"",
            (int)next.host.len, next.host.at, (unsigned)next.port);
    (void)snprintf(redirect->host, sizeof redirect->host, "%.*s", (int)next.host.len, next.host.at);
    redirect->url = (cgw_broker_url){.endpoint = {redirect->host, (uint16_t)next.port}, .tls = tls};
    redirect->hops++;
    return true;
}
