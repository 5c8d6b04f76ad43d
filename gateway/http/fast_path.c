#include "http/fast_path.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <unistd.h>

#include "http/address_limit.h"

/* With TURBO the library closes a socket without shutdown(), so a duplicate of it lives on. NO_THREAD_SAFETY
 * spares a descriptor for each daemon and a write for each resume; older headers lack its name. */
enum { TURBO = MHD_USE_TURBO, NO_THREAD_SAFETY = 1 << 19 };

/* To add a version, check each row of docs/architecture.md against its source, and run the HTTP tests. */
static const struct {
    const char *version;
    unsigned flags;
} tested[] = {
    {"0.9.75", TURBO},
    {"1.0.1", TURBO | NO_THREAD_SAFETY},
    {"1.0.10", TURBO | NO_THREAD_SAFETY},
};

unsigned cgw_fast_path_flags(const char *version)
{
    for (size_t i = 0; i < CGW_COUNT(tested); i++)
        if (strcmp(version, tested[i].version) == 0)
            return tested[i].flags;
    return 0;
}

unsigned cgw_fast_path_choose(const cgw_config *config)
{
    unsigned flags = config->http_fast_path ? cgw_fast_path_flags(cgw_mhd_version()) : 0;
    cgw_log(CGW_LOG_INFO, "libmicrohttpd %s: the HTTP fast path is %s", cgw_mhd_version(),
            flags                    ? "on"
            : config->http_fast_path ? "off, as it was not tested with this version"
                                     : "off, as http_fast_path is false");
    return flags;
}

/* Whether the fast path is on, and the socket's bytes are HTTP and not TLS records. */
static bool is_fast_cleartext(const cgw_connection *connection)
{
    return connection->transport.worker->fast_path && !connection->transport.worker->config->tls.cert;
}

/* The library keeps an entry for each header, cookie and query argument. In 0.9.75 a comma ends a cookie. */
static size_t count_entries(cgw_text head)
{
    size_t count = 0;
    bool in_cookie = false;
    for (size_t at = 0; at < head.len; at++) {
        char byte = head.at[at];
        count += byte == '\n' || byte == ';' || byte == '&' || (in_cookie && byte == ',');
        if (byte == '\n')
            in_cookie = head.len - at > strlen("Cookie:") && (head.at[at + 1] | ' ') == 'c' &&
                        strncasecmp(head.at + at + 1, "Cookie:", strlen("Cookie:")) == 0;
    }
    return count;
}

/* Half of a pool is its read buffer. The other half takes the entries, and a copy of the cookies. The
 * library reads ahead, and a request that it has begun to read cannot move to another pool. */
size_t cgw_fast_path_pool_size(const cgw_peek *peek)
{
    enum { ENTRY_BYTES = 64, RESPONSE_HEAD_BYTES = 512 };
    if (peek->kind != CGW_PEEK_COMPLETE || peek->may_be_pipelined)
        return SIZE_MAX;
    return 2 * (peek->head.len + peek->after_get.len + count_entries(peek->head) * ENTRY_BYTES) +
           RESPONSE_HEAD_BYTES;
}

/* The library zeroes a pool after each request, so all of it is resident, and it is most of what a held poll
 * costs. The peek adds 6 to 8% to the CPU of a poll; without it every connection needs the largest pool. */
size_t cgw_fast_path_expect(cgw_connection *connection, const cgw_peek *peek)
{
    if (!is_fast_cleartext(connection))
        return SIZE_MAX;
    connection->unread_bytes = peek->waiting;
    cgw_buf_free(&connection->request.early);
    if (peek->after_get.len)
        cgw_buf_add(&connection->request.early, peek->after_get);
    return cgw_fast_path_pool_size(peek);
}

/* After a resume the library walks its list of suspended connections, and would wait for memory at each link.
 * The links come first in its private struct. With cold caches this saves a fifth of a poll's CPU. */
void cgw_fast_path_prefetch(const cgw_shard *shard)
{
    for (unsigned i = 0; shard->shards->worker->fast_path && i < shard->count; i++)
        __builtin_prefetch((void *const *)shard->members[i] + 3);
}

/* The manual allows a suspend only from two callbacks; the source needs only the daemon's thread. Parking
 * also spares each poll a read that finds nothing, and two changes to the daemon's epoll. */
void cgw_fast_path_park(cgw_connection *connection)
{
    if (connection->state != CGW_CONNECTION_IDLE || connection->may_be_closed ||
        !is_fast_cleartext(connection))
        return;
    MHD_suspend_connection(connection->mhd);
    cgw_connection_set_state(connection, CGW_CONNECTION_PARKED);
    /* Bytes may wait in the socket whose edge-triggered event has passed. Watching it afresh reports them. */
    if (connection->unread_bytes || connection->peer_closed)
        cgw_worker_watch(connection->transport.worker, EPOLL_CTL_MOD, connection->fd, CGW_CONNECTION_EVENTS,
                         &connection->watch);
}

/* The library cannot give a socket back. So its descriptor is swapped for a dead socket, which it closes. */
static int swap_socket_out(cgw_connection *connection)
{
    int dead = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int fd = dead < 0 ? -1 : cgw_connection_detach(connection);
    if (fd >= 0) {
        cgw_address_limit_give_back(connection->transport.worker, &connection->share);
        dup3(dead, connection->fd, O_CLOEXEC);
        cgw_connection_abandon(connection);
    }
    if (dead >= 0)
        close(dead);
    return fd;
}

int cgw_fast_path_unpark(cgw_connection *connection)
{
    cgw_peek peek = cgw_peek_socket(connection->fd, connection->transport.worker->config);
    size_t pool_size = cgw_fast_path_expect(connection, &peek);
    if (peek.kind == CGW_PEEK_NOTHING && !connection->peer_closed)
        return -1;
    bool stays = peek.kind == CGW_PEEK_NOTHING || peek.kind == CGW_PEEK_OTHER ||
                 cgw_shard_suits(connection->shard, pool_size);
    int fd = stays ? -1 : swap_socket_out(connection);
    if (fd < 0) {
        MHD_resume_connection(connection->mhd);
        cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        cgw_shard_wake(connection->shard);
    }
    return fd;
}

/* The library reports a close just before it closes the socket. So this covers its own refusals too, of which
 * it tells us nothing else. */
void cgw_fast_path_linger(cgw_connection *connection)
{
    if (connection->transport.worker->fast_path && connection->state == CGW_CONNECTION_READING)
        cgw_connection_linger(connection);
}

/* The library copies the list of parts into the connection's pool, and aborts the process if that is full. A
 * list for SPLICES_MAX is smaller than the response's head, whose place it takes. */
cgw_response *cgw_fast_path_scatter(cgw_body *body)
{
    enum { SPLICES_MAX = 2 };
    const cgw_output *output = &body->unsent;
    if (!body->worker->fast_path || output->splice_count > SPLICES_MAX)
        return NULL;
    struct iovec parts[2 * SPLICES_MAX + 1];
    struct MHD_IoVec list[CGW_COUNT(parts)];
    size_t count = cgw_output_gather(output, 0, parts, CGW_COUNT(parts));
    for (size_t i = 0; i < count; i++)
        list[i] = (struct MHD_IoVec){parts[i].iov_base, parts[i].iov_len};
    return MHD_create_response_from_iovec(list, (unsigned)count, cgw_body_free, body);
}

/* An HTTP/1.0 body has no chunks, so the library keeps no framing that a direct write could upset. */
void cgw_fast_path_begin_stream(const cgw_connection *connection, cgw_response *response)
{
    if (response && is_fast_cleartext(connection))
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
}

/* While a stream is held the library has nothing unwritten. Sparing the resume halves an event's cost. */
size_t cgw_fast_path_write_stream(cgw_connection *connection, const cgw_output *output)
{
    if (connection->state != CGW_CONNECTION_HELD || !is_fast_cleartext(connection) || output->last)
        return 0;
    ssize_t sent = cgw_upgraded_io_send_output(&(cgw_upgraded_io){connection->fd}, output, 0);
    cgw_connection_set_state(connection, CGW_CONNECTION_HELD); /* puts off the heartbeat */
    return sent < 0 ? 0 : (size_t)sent;
}

/* The library's own upgrade keeps the pool and a place in the list of suspended connections. With TLS it also
 * relays through two more descriptors: in 0.9.75, four bytes at a time. So a cleartext socket is duplicated
 * and the library forgets it. With TLS, or with no descriptor for the duplicate, the connection stays
 * suspended while we use its socket. */
cgw_upgraded_io cgw_fast_path_take_over(cgw_connection *connection)
{
    cgw_worker *worker = connection->transport.worker;
    cgw_upgraded_io io = {.fd = worker->config->tls.cert ? -1 : cgw_connection_detach(connection)};
    if (io.fd >= 0) {
        io.share = connection->share;
        connection->share = NULL;
        cgw_connection_set_state(connection, CGW_CONNECTION_GONE);
        cgw_count_own(&worker->stats->connections, 1);
        return io;
    }
    io = (cgw_upgraded_io){.fd = connection->fd, .connection = connection};
    if (worker->config->tls.cert)
        io.tls = MHD_get_connection_info(connection->mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, NULL);
    MHD_suspend_connection(connection->mhd);
    cgw_connection_set_state(connection, CGW_CONNECTION_UPGRADED);
    return io;
}
