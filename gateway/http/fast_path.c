#include "http/fast_path.h"

#include <microhttpd.h>
#include <sys/param.h>

#include "http/mhd_private.h"
#include "http/pool_size.h"

/* With TURBO the library closes a socket without shutdown(), so a duplicate of it lives on. NO_THREAD_SAFETY
 * spares a descriptor for each daemon and a write for each resume; older headers lack its name. */
enum { TURBO = MHD_USE_TURBO, NO_THREAD_SAFETY = 1 << 19 };

enum { CACHE_LINE_BYTES = 64, CONNECTION_BYTES = 640, PREFETCHED_POOL_MAX = 6144 };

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
    const char *verdict = flags                    ? "on"
                          : config->http_fast_path ? "off, as it was not tested with this version"
                                                   : "off, as http_fast_path is false";
    if (flags && !cgw_mhd_private_find(flags)) {
        flags = 0;
        verdict = "off, as this build of the library failed a trial of it";
    }
    cgw_log(CGW_LOG_INFO, "libmicrohttpd %s: the HTTP fast path is %s", cgw_mhd_version(), verdict);
    return flags;
}

/* Whether the fast path is on, and the socket's bytes are HTTP and not TLS records. */
static bool is_fast_cleartext(const cgw_connection *connection)
{
    return connection->transport.worker->fast_path && !connection->transport.worker->config->tls.cert;
}

/* Watching a socket afresh reports the input whose edge-triggered event has passed. */
static void watch_afresh(cgw_connection *connection)
{
    cgw_worker_watch(connection->transport.worker, EPOLL_CTL_MOD, connection->fd, CGW_CONNECTION_EVENTS,
                     &connection->watch);
}

cgw_peek cgw_fast_path_peek(cgw_connection *connection)
{
    cgw_input *input = &connection->input;
    size_t head_max = cgw_peek_head_max(connection->transport.worker->config);
    if (!cgw_input_read(input, connection->fd, &connection->tls, head_max)) {
        connection->peer_closed = true;
        input->has_more = false;
    }
    cgw_peek peek = cgw_peek_bytes(cgw_buf_text(&input->bytes), head_max);
    peek.is_cut |= input->has_more;
    if (input->has_more && (peek.kind == CGW_PEEK_NOTHING || peek.kind == CGW_PEEK_INCOMPLETE))
        watch_afresh(connection);
    return peek;
}

size_t cgw_fast_path_expect(cgw_connection *connection, const cgw_peek *peek)
{
    if (!connection->transport.worker->fast_path)
        return SIZE_MAX;
    cgw_buf_free(&connection->request.early);
    if (cgw_text_starts(peek->head, CGW_TEXT("GET ")))
        cgw_buf_add(&connection->request.early, peek->rest);
    return cgw_pool_size_for(peek);
}

/* The same for all connections, as all have TLS or none has. */
static _Thread_local cgw_mhd_receiver *receive_from_socket;

static ssize_t receive(cgw_mhd_connection *mhd, void *to, size_t room)
{
    cgw_connection *connection = cgw_mhd_private_context(mhd);
    if (!connection->pool)
        connection->pool = to;
    if (connection->input.bytes.len)
        return (ssize_t)cgw_input_take(&connection->input, to, room);
    ssize_t got = receive_from_socket(mhd, to, room);
    connection->input.has_more = got == (ssize_t)room || connection->tls.session;
    return got;
}

void cgw_fast_path_start(cgw_connection *connection)
{
    receive_from_socket = cgw_mhd_private_set_receiver(connection->mhd, receive);
    if (connection->tls.session)
        cgw_mhd_private_give_session(connection->mhd, connection->tls.session);
}

/* The manual allows a suspend only from two callbacks; the source needs only the daemon's thread. Parking
 * also spares each poll a read that finds nothing, and two changes to the daemon's epoll. */
void cgw_fast_path_park(cgw_connection *connection)
{
    if (connection->state != CGW_CONNECTION_IDLE || connection->may_be_closed ||
        !connection->transport.worker->fast_path || connection->input.bytes.len ||
        cgw_tls_has_pending(&connection->tls))
        return;
    cgw_mhd_private_suspend(connection->mhd);
    cgw_connection_set_state(connection, CGW_CONNECTION_PARKED);
    if (connection->input.has_more || connection->peer_closed)
        watch_afresh(connection);
}

static void leave_shard(cgw_connection *connection)
{
    cgw_mhd_private_forget_context(connection->mhd);
    cgw_mhd_private_release(connection->mhd);
    cgw_shard_note_closed(connection->shard);
    cgw_shard_wake(connection->shard);
    connection->mhd = NULL;
    connection->pool = NULL;
    connection->shard = NULL;
    cgw_connection_set_state(connection, CGW_CONNECTION_NEW);
}

cgw_peek cgw_fast_path_unpark(cgw_connection *connection)
{
    cgw_peek peek = cgw_fast_path_peek(connection);
    if (peek.kind == CGW_PEEK_NOTHING) {
        if (connection->peer_closed && !connection->input.has_more)
            cgw_connection_abandon_soon(connection);
    } else if (cgw_shard_suits(connection->shard, cgw_fast_path_expect(connection, &peek)) ||
               peek.kind == CGW_PEEK_OTHER) {
        cgw_mhd_private_resume(connection->mhd);
        cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        cgw_shard_wake(connection->shard);
    } else {
        leave_shard(connection);
    }
    return peek;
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

static void prefetch(const void *block, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)block + at, 1);
}

/* A held poll has left the caches. To answer it the library walks its headers, which are a linked list in the
 * pool, and then zeroes the pool. Under TLS it writes the head and the body as a record each. */
void cgw_fast_path_begin_body(cgw_connection *connection)
{
    if (connection->state == CGW_CONNECTION_HELD && connection->pool) {
        __builtin_prefetch(connection->request.origin);
        prefetch(connection->mhd, CONNECTION_BYTES);
        prefetch(connection->pool, MIN(connection->shard->pool_size, PREFETCHED_POOL_MAX));
    }
    connection->tls.joins_next = connection->tls.session != NULL;
}

/* An HTTP/1.0 body has no chunks, so the library keeps no framing that a direct write could upset. With
 * chunks or without, the connection ends with the stream: it is not parked then, so its pool could not grow.
 */
void cgw_fast_path_begin_stream(const cgw_connection *connection, cgw_response *response)
{
    if (response && is_fast_cleartext(connection))
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    else if (connection->tls.session)
        cgw_response_add_header(response, "Connection", "close");
}

/* While a stream is held the library has nothing unwritten. Sparing the resume halves an event's cost. */
bool cgw_fast_path_can_write_stream(const cgw_connection *connection)
{
    return connection->state == CGW_CONNECTION_HELD && is_fast_cleartext(connection);
}

/* The library's own upgrade keeps the pool and a place in the list of suspended connections. With TLS it also
 * relays through two more descriptors: in 0.9.75, four bytes at a time. */
cgw_upgraded_io cgw_fast_path_take_over(cgw_connection *connection)
{
    cgw_worker *worker = connection->transport.worker;
    cgw_upgraded_io io = {.fd = connection->fd, .share = connection->share, .tls = connection->tls.session};
    cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, &connection->watch);
    cgw_mhd_private_suspend(connection->mhd);
    cgw_mhd_private_release(connection->mhd);
    cgw_shard_wake(connection->shard);
    connection->fd = -1;
    connection->share = NULL;
    connection->tls.session = NULL;
    cgw_connection_set_state(connection, CGW_CONNECTION_GONE);
    cgw_count_own(&worker->stats->connections, 1);
    return io;
}
