#include "base/listen.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The kernel lowers it to net.core.somaxconn. */
enum { BACKLOG = 65535 };

/* The kernel would take megabytes for a peer that does not read. This bounds only what it has not sent, so a
 * fast link with a long delay is still filled. */
enum { UNSENT_MAX = 128 << 10 };

static int listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    /* A connection inherits these when it arrives, not when it is accepted, so they precede listen(). */
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_MAX}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static const char *advice_for(int cause)
{
    if (cause == EADDRINUSE)
        return "the port is in use; stop the program that has it, or choose another";
    if (cause == EACCES)
        return "ports below 1024 need privileges; choose a higher one";
    return cause == EADDRNOTAVAIL ? "this machine has no such address; choose one of its own" : NULL;
}

int cgw_listen(const char *host, uint16_t port, const char *key, cgw_error *err)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, service, &hints, &found);
    if (status != 0) {
        cgw_fail(err, "cannot listen on %s:%u: %s; correct `%s`", host, port, gai_strerror(status), key);
        return -1;
    }
    int fd = listen_at(found);
    if (fd < 0 && advice_for(errno))
        cgw_fail(err, "cannot listen on %s:%u: %s with `%s`", host, port, advice_for(errno), key);
    else if (fd < 0)
        cgw_fail(err, "cannot listen on %s:%u: %s; check `%s`", host, port, strerror(errno), key);
    freeaddrinfo(found);
    return fd;
}
