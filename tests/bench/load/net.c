#include "net.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { BATCH = 64, READ_SIZE = 1 << 17, SOURCE_ADDRESSES = 250, SPARE_DESCRIPTORS = 16 };

long net_unsent;

static int epoll_fd, timer_fd;
static SSL_CTX *tls_context;

void net_forget_session(net_socket *socket)
{
    SSL_SESSION_free(socket->session);
    socket->session = NULL;
}

static int keep_session(SSL *tls, SSL_SESSION *session)
{
    net_socket *socket = SSL_get_app_data(tls);
    net_forget_session(socket);
    socket->session = session;
    return 1;
}

void net_start(long connections)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &files) || files.rlim_cur < (rlim_t)connections + SPARE_DESCRIPTORS)
        errx(2, "the limit on open files is too low for %ld connections; raise `ulimit -Hn`", connections);

    epoll_fd = epoll_create1(0);
    timer_fd = timerfd_create(CLOCK_MONOTONIC, 0);
    if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, timer_fd, &(struct epoll_event){.events = EPOLLIN}))
        err(2, "epoll");

    (void)signal(SIGPIPE, SIG_IGN);
    tls_context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_mode(tls_context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_session_cache_mode(tls_context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(tls_context, keep_session);
    SSL_CTX_set_read_ahead(tls_context, 1); /* one system call for a record, not two */
    /* In Chrome's order, whatever the system prefers: a handshake on P-384 costs many times as much. */
    SSL_CTX_set1_groups_list(tls_context, "X25519:P-256:P-384");
    SSL_CTX_set_ciphersuites(tls_context,
                             "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
}

static void watch(net_socket *socket, int operation, bool blocked)
{
    struct epoll_event event = {EPOLLIN | (blocked ? EPOLLOUT : 0), {.ptr = socket}};
    socket->blocked = blocked;
    if (epoll_ctl(epoll_fd, operation, socket->fd, &event))
        err(2, "epoll_ctl");
}

/* Many loopback source addresses keep the kernel's search for a free port short. */
static int dial(const endpoint *to)
{
    static unsigned turn;
    struct sockaddr_in from = {.sin_family = AF_INET,
                               .sin_addr.s_addr = htonl(0x7f010001 + turn++ % SOURCE_ADDRESSES)};
    int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0)
        err(2, "socket");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
    if (bind(fd, (struct sockaddr *)&from, sizeof from) ||
        (connect(fd, (const struct sockaddr *)&to->address, sizeof to->address) && errno != EINPROGRESS))
        err(2, "connect");
    return fd;
}

void net_open(net_socket *socket, const endpoint *to)
{
    socket->fd = dial(to);
    if (to->tls) {
        socket->tls = SSL_new(tls_context);
        SSL_set_fd(socket->tls, socket->fd);
        SSL_set_app_data(socket->tls, socket);
        SSL_set_session(socket->tls, socket->session);
        SSL_set_connect_state(socket->tls);
    }
    watch(socket, EPOLL_CTL_ADD, false);
}

static void count_unsent(net_socket *socket)
{
    net_unsent += (socket->out.len > 0) - socket->unsent;
    socket->unsent = socket->out.len > 0;
}

void net_close(net_socket *socket)
{
    if (socket->fd)
        close(socket->fd);
    if (socket->tls)
        SSL_set_shutdown(socket->tls, SSL_SENT_SHUTDOWN); /* or OpenSSL would not resume its session */
    SSL_free(socket->tls);
    socket->tls = NULL;
    socket->fd = 0;
    socket->out.len = 0;
    count_unsent(socket);
}

static bool is_awaiting_handshake(const net_socket *socket)
{
    return socket->tls && SSL_in_init(socket->tls) && SSL_want_read(socket->tls);
}

/* A hard error is left for the next read to report. */
void net_flush(net_socket *socket)
{
    cgw_buf *out = &socket->out;
    if (out->len && !is_awaiting_handshake(socket)) {
        ssize_t sent = socket->tls ? SSL_write(socket->tls, out->at, (int)out->len)
                                   : send(socket->fd, out->at, out->len, 0);
        if (sent > 0) {
            socket->bytes_out += sent;
            out->len -= (size_t)sent;
            memmove(out->at, out->at + sent, out->len);
        }
    }
    count_unsent(socket);
    bool blocked = out->len && !is_awaiting_handshake(socket);
    if (blocked != socket->blocked)
        watch(socket, EPOLL_CTL_MOD, blocked);
}

/* Like recv: 0 once the connection has ended, and negative if there is nothing yet. */
static ssize_t read_some(net_socket *socket, char *to)
{
    if (!socket->tls) {
        ssize_t got = recv(socket->fd, to, READ_SIZE, 0);
        return got < 0 && errno != EAGAIN ? 0 : got;
    }
    int got = SSL_read(socket->tls, to, READ_SIZE);
    if (got > 0)
        return got;
    int error = SSL_get_error(socket->tls, got);
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? -1 : 0;
}

static void serve(net_socket *socket, uint32_t events)
{
    static char bytes[READ_SIZE + 1];
    /* epoll knows nothing of the records that OpenSSL has read ahead. */
    for (bool more = events != EPOLLOUT; more; more = socket->tls && SSL_has_pending(socket->tls)) {
        ssize_t got = read_some(socket, bytes);
        if (got < 0)
            break;
        socket->bytes_in += got;
        bytes[got] = '\0';
        socket->received(socket, got ? (cgw_text){bytes, (size_t)got} : CGW_NO_TEXT);
    }
    if (socket->fd)
        net_flush(socket); /* after a read too, since that may have finished a TLS handshake */
}

static void serve_batch(int timeout_ms)
{
    struct epoll_event events[BATCH];
    int count = epoll_wait(epoll_fd, events, BATCH, timeout_ms);
    for (int i = 0; i < count; i++) {
        net_socket *socket = events[i].data.ptr;
        if (socket && socket->fd)
            serve(socket, events[i].events);
    }
}

/* 0 stops the timer. */
static void set_timer(int64_t deadline_us)
{
    static int64_t armed_us;
    struct itimerspec when = {.it_value = {deadline_us / 1000000, deadline_us % 1000000 * 1000}};
    if (deadline_us != armed_us)
        timerfd_settime(timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
    armed_us = deadline_us;
}

void net_poll(int64_t deadline_us)
{
    set_timer(deadline_us);
    serve_batch(-1);
}

bool net_has_command(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
}

void net_await_command(void)
{
    struct pollfd sources[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = epoll_fd, .events = POLLIN}};
    set_timer(0);
    while (poll(sources, 2, -1) < 0 || !sources[0].revents)
        serve_batch(0);
}
