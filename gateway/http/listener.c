#include "http/listener.h"

#include <errno.h>
#include <unistd.h>

#include "http/descriptors.h"
#include "http/head.h"
#include "http/placement.h"

enum { ACCEPTS_A_TURN = 64, PAUSE_MS = 100, QUIET_MS = 60000 };

struct cgw_listener {
    cgw_worker *worker;
    int fd;
    cgw_watch watch;
    cgw_timer pause;
    unsigned next_worker;
    int64_t quiet_until_ms; /* a shortage is logged once, and again only after a quiet time */
};

static void pause_accepting(cgw_listener *listener, int cause)
{
    cgw_worker *worker = listener->worker;
    if (worker->host.now.ms >= listener->quiet_until_ms)
        cgw_log(CGW_LOG_WARN,
                "out of descriptors (%s; the limit is %d), so new connections wait; "
                "raise the hard limit (ulimit -Hn, or LimitNOFILE=)",
                strerror(cause), getdtablesize());
    listener->quiet_until_ms = worker->host.now.ms + QUIET_MS;
    cgw_worker_watch(worker, EPOLL_CTL_MOD, listener->fd, 0, &listener->watch);
    cgw_timer_set(&worker->timers, &listener->pause, worker->host.now.ms + PAUSE_MS);
}

static void end_pause(cgw_timer *timer)
{
    cgw_listener *listener = CGW_OWNER(timer, cgw_listener, pause);
    cgw_worker_watch(listener->worker, EPOLL_CTL_MOD, listener->fd, EPOLLIN, &listener->watch);
}

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

static void assign_to_worker(cgw_listener *listener, int fd, const socket_address *from)
{
    cgw_worker *worker = listener->worker;
    struct in6_addr peer =
        from->any.sa_family == AF_INET6 ? from->v6.sin6_addr : cgw_mapped_address(from->v4.sin_addr);
    unsigned chosen = listener->next_worker++ % worker->ipc->worker_count;
    if (chosen == worker->index)
        cgw_placement_adopt(worker, fd, &peer);
    else
        cgw_mailbox_post(worker->ipc->workers[chosen],
                         CGW_NEW_WORKER_EVENT(CGW_EVENT_ADOPT, .fd = fd, .peer = peer));
}

static void accept_some(cgw_watch *watch, uint32_t events)
{
    (void)events;
    cgw_listener *listener = CGW_OWNER(watch, cgw_listener, watch);
    int needed = 1 + cgw_relay_descriptors(listener->worker);
    cgw_descriptors_configure(listener->worker->config);
    for (int i = 0; i < ACCEPTS_A_TURN; i++) {
        if (!cgw_descriptors_take(needed, CGW_FOR_NEW_CLIENT)) {
            pause_accepting(listener, EMFILE);
            return;
        }
        socket_address from = {0};
        int fd = accept4(listener->fd, &from.any, &(socklen_t){sizeof from}, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            cgw_descriptors_give_back(needed);
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                pause_accepting(listener, errno);
            return;
        }
        assign_to_worker(listener, fd, &from);
    }
}

cgw_listener *cgw_listener_new(cgw_worker *worker, int fd)
{
    cgw_listener *listener = CGW_NEW(cgw_listener);
    *listener = (cgw_listener){worker, fd, .watch = {accept_some}, .pause = {.fire = end_pause}};
    cgw_worker_watch(worker, EPOLL_CTL_ADD, fd, EPOLLIN, &listener->watch);
    return listener;
}
