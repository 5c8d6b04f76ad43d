#include "http/first_look.h"

#include "http/head.h"
#include "http/shard.h"

enum { HEADER_SIZE_MAX = 128 << 10 };

static bool starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* A browser that loads a page, or asks before a cross-origin request, may add a large token next. */
static bool is_polling_or_streaming(const cgw_config *config, const char *head)
{
    if (starts(head, "POST "))
        return starts(head + strlen("POST "), config->path);
    return starts(head, "GET ") && (strcasestr(head, "text/event-stream") || strcasestr(head, "\nUpgrade:"));
}

/* A proxy that keeps its connections sends the requests of many users over each. */
static bool is_shared(const cgw_config *config, const char *head, const struct in6_addr *peer)
{
    bool proxied = cgw_is_trusted_proxy(config, peer) || strcasestr(head, "\nX-Forwarded-") ||
                   strcasestr(head, "\nForwarded:") || strcasestr(head, "\nVia:");
    return proxied && !strcasestr(head, "\nConnection: close") && !strcasestr(head, "\nUpgrade:");
}

cgw_head_state cgw_first_look(const cgw_config *config, int fd, const struct in6_addr *peer,
                              size_t *pool_size)
{
    *pool_size = SIZE_MAX;
    if (config->tls.cert)
        return CGW_HEAD_COMPLETE;
    char head[HEADER_SIZE_MAX + 1];
    size_t limit =
        config->limits.header_size < HEADER_SIZE_MAX ? (size_t)config->limits.header_size : HEADER_SIZE_MAX;
    ssize_t got = recv(fd, head, limit, MSG_PEEK);
    if (got <= 0)
        return CGW_HEAD_INCOMPLETE;
    /* What is plainly not HTTP, such as a TLS greeting, is for the library to refuse. */
    if (head[0] < 'A' || head[0] > 'Z')
        return CGW_HEAD_COMPLETE;
    char *end = memmem(head, (size_t)got, "\r\n\r\n", 4);
    if (!end && memmem(head, (size_t)got, "\n\n", 2))
        return CGW_HEAD_COMPLETE;
    if (!end)
        return (size_t)got == limit ? CGW_HEAD_TOO_LARGE : CGW_HEAD_INCOMPLETE;
    *end = '\0';
    size_t size = (size_t)(end - head);
    if (is_polling_or_streaming(config, head) && !is_shared(config, head, peer))
        *pool_size = cgw_pool_for_head(size + size / 2);
    return CGW_HEAD_COMPLETE;
}
