#include "http/origin.h"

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
