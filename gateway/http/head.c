#include "http/head.h"

#include <arpa/inet.h>

#include "base/alloc.h"

/* clang-format off */
#define HEADER(name, member) {name, sizeof(name) - 1, offsetof(cgw_head, member)}
/* clang-format on */
static const struct {
    const char *name;
    size_t len, offset;
} headers[] = {
    HEADER("Host", host),
    HEADER("Origin", origin),
    HEADER("Referer", referer),
    HEADER("Sec-Fetch-Site", fetch_site),
    HEADER("Authorization", authorization),
    HEADER("Last-Event-ID", last_event_id),
    HEADER("Content-Type", content_type),
    HEADER("Idempotency-Key", idempotency_key),
    HEADER("X-Forwarded-For", forwarded_for),
    HEADER("X-Forwarded-Host", forwarded_host),
    HEADER("X-Forwarded-Proto", forwarded_proto),
    HEADER("Sec-WebSocket-Key", websocket_key),
    HEADER("Sec-WebSocket-Version", websocket_version),
    HEADER("Access-Control-Request-Headers", requested_headers),
};

static bool is_within(const struct in6_addr *address, const cgw_network *network)
{
    size_t whole = network->bits / 8;
    unsigned rest = network->bits % 8;
    return memcmp(address, &network->address, whole) == 0 &&
           (!rest || (address->s6_addr[whole] ^ network->address.s6_addr[whole]) >> (8 - rest) == 0);
}

bool cgw_is_trusted_proxy(const cgw_config *config, const struct in6_addr *address)
{
    for (size_t i = 0; i < config->trusted_proxy_count; i++)
        if (is_within(address, &config->trusted_proxies[i]))
            return true;
    return false;
}

/* Of a repeated header the last one stands, which is the nearest proxy's. */
static void keep_header(void *head, cgw_text name, cgw_text value)
{
    for (size_t i = 0; i < CGW_COUNT(headers); i++)
        if (name.len == headers[i].len && strncasecmp(name.at, headers[i].name, name.len) == 0)
            memcpy((char *)head + headers[i].offset, (const void *)&value.at, sizeof value.at);
}

void cgw_head_read(cgw_head *head, const cgw_config *config, cgw_mhd_connection *mhd,
                   const struct in6_addr *peer)
{
    *head = (cgw_head){0};
    cgw_mhd_each_value(mhd, CGW_HEADER, keep_header, head);
    if (config->auth.jwt.cookie)
        head->token_cookie = cgw_mhd_value(mhd, CGW_COOKIE, config->auth.jwt.cookie);
    if (!cgw_is_trusted_proxy(config, peer))
        head->forwarded_for = head->forwarded_host = head->forwarded_proto = NULL;
}

bool cgw_head_is_secure(const cgw_head *head, const cgw_config *config)
{
    if (!head->forwarded_proto)
        return config->tls.cert != NULL;
    return strncasecmp(head->forwarded_proto, "https", 5) == 0 ||
           strncasecmp(head->forwarded_proto, "wss", 3) == 0;
}

static bool read_address(const char *from, const char *to, struct in6_addr *out)
{
    char text[INET6_ADDRSTRLEN] = "";
    struct in_addr v4;
    from += strspn(from, " \t");
    if (to - from <= 0 || (size_t)(to - from) >= sizeof text)
        return false;
    memcpy(text, from, (size_t)(to - from));
    if (inet_pton(AF_INET, text, &v4) != 1)
        return inet_pton(AF_INET6, text, out) == 1;
    *out = cgw_mapped_address(v4);
    return true;
}

/* Each proxy appends the address that it saw, so the last one that is no trusted proxy is the client's. */
static struct in6_addr client_address(const cgw_head *head, const cgw_config *config, struct in6_addr address)
{
    const char *list = head->forwarded_for;
    for (const char *end = list ? strchr(list, '\0') : NULL; end && cgw_is_trusted_proxy(config, &address);) {
        const char *comma = memrchr(list, ',', (size_t)(end - list));
        end = read_address(comma ? comma + 1 : list, end, &address) ? comma : NULL;
    }
    return address;
}

static cgw_text bearer_of(const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return CGW_NO_TEXT;
    const char *token = authorization + strlen(scheme);
    return cgw_text_of(token + strspn(token, " "));
}

/* A form sets no header but one of these types. The last two are a link's ping and a policy's report. */
static bool may_be_form(const cgw_head *head)
{
    static const char *const types[] = {"",
                                        "text/plain",
                                        "application/x-www-form-urlencoded",
                                        "multipart/form-data",
                                        "text/ping",
                                        "application/csp-report"};
    if (head->idempotency_key || head->websocket_key ||
        cgw_text_is(cgw_text_of(head->fetch_site), "same-origin"))
        return false;
    const char *type = head->content_type ? head->content_type : "";
    size_t len = strcspn(type, "; \t,");
    for (size_t i = 0; i < CGW_COUNT(types); i++)
        if (len == strlen(types[i]) && strncasecmp(type, types[i], len) == 0)
            return true;
    return false;
}

cgw_request cgw_head_request(const cgw_head *head, const cgw_config *config, const struct in6_addr *peer)
{
    cgw_text browser = cgw_text_of(head->browser_cookie);
    return (cgw_request){
        .bearer = config->auth.jwt.enabled ? bearer_of(head->authorization) : CGW_NO_TEXT,
        .cookie = cgw_text_of(head->token_cookie),
        .browser = browser.len == CGW_BROWSER_ID_LEN ? browser : CGW_NO_TEXT,
        .last_event_id = cgw_text_of(head->last_event_id),
        .address = client_address(head, config, *peer),
        .may_be_form = head->token_cookie && may_be_form(head),
    };
}

/* Scheme, host and port of a URL. */
static cgw_text origin_of(const char *url)
{
    const char *separator = strstr(url, "://");
    const char *authority = separator ? separator + strlen("://") : url;
    return (cgw_text){url, (size_t)(authority - url) + strcspn(authority, "/?#")};
}

static cgw_text without_suffix(cgw_text text, cgw_text suffix)
{
    if (text.len >= suffix.len && memcmp(text.at + text.len - suffix.len, suffix.at, suffix.len) == 0)
        text.len -= suffix.len;
    return text;
}

/* A proxy that is not trusted may have ended TLS, so an https page is our own even on a plain connection. */
static bool is_own(cgw_text origin, const cgw_head *head, const cgw_config *config)
{
    const char *host = head->forwarded_host ? head->forwarded_host : head->host;
    bool is_https = cgw_text_starts(origin, CGW_TEXT("https://"));
    cgw_text scheme = is_https ? CGW_TEXT("https://") : CGW_TEXT("http://");
    if (!host || !cgw_text_starts(origin, scheme) || (!is_https && cgw_head_is_secure(head, config)))
        return false;
    cgw_text default_port = is_https ? CGW_TEXT(":443") : CGW_TEXT(":80");
    cgw_text ours = without_suffix((cgw_text){host, strcspn(host, ", ")}, default_port);
    cgw_text theirs =
        without_suffix((cgw_text){origin.at + scheme.len, origin.len - scheme.len}, default_port);
    return ours.len == theirs.len && strncasecmp(ours.at, theirs.at, ours.len) == 0;
}

static bool is_listed(cgw_text origin, const cgw_config *config)
{
    for (size_t i = 0; i < config->origins.count; i++)
        if (cgw_text_is(origin, config->origins.at[i]))
            return true;
    return false;
}

/* A page can hide its Referer, but not that it is another site's. */
static bool is_cross_site(const cgw_head *head)
{
    return head->fetch_site && strcmp(head->fetch_site, "same-origin") != 0 &&
           strcmp(head->fetch_site, "none") != 0;
}

cgw_origin_trust cgw_origin_check(const cgw_head *head, const cgw_config *config, bool is_get)
{
    cgw_text origin = cgw_text_of(head->origin);
    if (!origin.at && is_get && head->referer)
        origin = origin_of(head->referer);
    if (origin.at ? is_own(origin, head, config) || is_listed(origin, config) : !is_cross_site(head))
        return CGW_ORIGIN_ALLOWED;
    return is_listed(CGW_TEXT("*"), config) ? CGW_ORIGIN_WILDCARD : CGW_ORIGIN_REFUSED;
}
