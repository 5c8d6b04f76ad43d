#include "http/linger.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "http/address_limit.h"
#include "http/descriptors.h"
#include "http/shard.h"

enum { LINGER_MS = 2000, DISCARDED_A_TURN = 256 << 10 };

typedef struct {
    cgw_worker *worker;
    int fd;
    cgw_share *share;
    cgw_watch watch;
    cgw_timer timer;
    cgw_list link;
} lingerer;

static void finish(lingerer *self)
{
    cgw_timer_cancel(&self->worker->timers, &self->timer);
    cgw_list_remove(&self->link);
    cgw_descriptor_close(self->fd);
    cgw_address_limit_give_back(self->worker, &self->share);
    free(self);
}

static void time_out(cgw_timer *timer)
{
    finish(CGW_OWNER(timer, lingerer, timer));
}

static void discard_input(cgw_watch *watch, uint32_t events)
{
    (void)events;
    lingerer *self = CGW_OWNER(watch, lingerer, watch);
    char discarded[16 << 10];
    ssize_t got = 1;
    for (size_t total = 0; got > 0 && total < DISCARDED_A_TURN; total += sizeof discarded)
        got = recv(self->fd, discarded, sizeof discarded, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        finish(self);
}

void cgw_linger(cgw_worker *worker, int fd, cgw_share **share)
{
    lingerer *self = CGW_NEW(lingerer);
    *self = (lingerer){worker, fd, *share, .watch = {discard_input}, .timer = {.fire = time_out}};
    *share = NULL;
    cgw_list_append(&worker->lingerers, &self->link);
    cgw_timer_set(&worker->timers, &self->timer, worker->host.now.ms + LINGER_MS);
    if (shutdown(fd, SHUT_WR) != 0 || !cgw_worker_watch(worker, EPOLL_CTL_ADD, fd, EPOLLIN, &self->watch))
        finish(self);
}

void cgw_lingerers_close(cgw_worker *worker)
{
    CGW_LIST_EACH (lingerer, each, &worker->lingerers, link)
        finish(each);
}

typedef struct {
    cgw_chore chore;
    int fd;
    gnutls_session_t tls;
} closer;

static void close_now(cgw_chore *chore)
{
    closer *self = CGW_OWNER(chore, closer, chore);
    if (self->tls)
        gnutls_deinit(self->tls);
    cgw_descriptor_close(self->fd);
    free(self);
}

void cgw_close_soon(cgw_worker *worker, int fd, gnutls_session_t tls)
{
    closer *self = CGW_NEW(closer);
    *self = (closer){.fd = fd, .tls = tls};
    cgw_chore_queue(&worker->shards->chores, &self->chore, CGW_CHORE_FIRST, close_now);
}

void cgw_discard_unsent(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

int64_t cgw_hurry_close(const cgw_worker *worker, int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){LINGER_MS}, sizeof(int));
    return worker->host.now.ms + LINGER_MS;
}
