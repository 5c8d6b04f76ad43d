#include "admin/authorize.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

/* Comparing digests hides the token's length too. */
static bool same_secret(const char *a, const char *b)
{
    unsigned char digest_a[SHA256_DIGEST_LENGTH], digest_b[SHA256_DIGEST_LENGTH];
    return SHA256((const unsigned char *)a, strlen(a), digest_a) &&
           SHA256((const unsigned char *)b, strlen(b), digest_b) &&
           CRYPTO_memcmp(digest_a, digest_b, sizeof digest_a) == 0;
}

static cgw_admin_access check_bearer(const char *token, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return CGW_ADMIN_NO_TOKEN;
    const char *given = authorization + strlen(scheme);
    return same_secret(token, given + strspn(given, " ")) ? CGW_ADMIN_ALLOWED : CGW_ADMIN_WRONG_TOKEN;
}

static bool is_loopback_v4(struct in_addr address)
{
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* Stops DNS rebinding: any other name may be a stranger's, pointed at 127.0.0.1 after their page has
 * loaded. The port is not checked, since a tunnel changes it. */
static bool names_loopback(const char *host)
{
    size_t len = host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)len, host);
    struct in_addr address;
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && is_loopback_v4(address));
}

static bool is_from_other_site(const cgw_admin_headers *headers)
{
    static const char scheme[] = "http://";
    const char *site = headers->fetch_site, *origin = headers->origin;
    if (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0)
        return true;
    return origin && (strncmp(origin, scheme, strlen(scheme)) != 0 ||
                      strcasecmp(origin + strlen(scheme), headers->host) != 0);
}

cgw_admin_access cgw_admin_authorize(const char *token, bool on_loopback, const cgw_admin_headers *headers)
{
    if (token && token[0])
        return check_bearer(token, headers->authorization);
    if (!on_loopback || headers->forwarded)
        return CGW_ADMIN_EXPOSED;
    if (!headers->host || !names_loopback(headers->host))
        return CGW_ADMIN_OTHER_HOST;
    return is_from_other_site(headers) ? CGW_ADMIN_OTHER_SITE : CGW_ADMIN_ALLOWED;
}

bool cgw_socket_is_loopback(int socket_fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    socklen_t len = sizeof bound;
    if (getsockname(socket_fd, &bound.any, &len) != 0)
        return false;
    return bound.any.sa_family == AF_INET ? is_loopback_v4(bound.v4.sin_addr)
                                          : IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
}
