#include "http/placement.h"

#include <fcntl.h>
#include <unistd.h>

#include "http/linger.h"
#include "http/peek.h"

static cgw_peek look(cgw_connection *connection)
{
    const cgw_config *config = connection->transport.worker->config;
    if (config->tls.cert)
        return (cgw_peek){CGW_PEEK_FOREIGN, SIZE_MAX};
    cgw_buf_free(&connection->request.early);
    cgw_peek peek =
        cgw_peek_request(connection->fd, (size_t)config->limits.header_size, &connection->request.early);
    connection->unread_bytes = peek.bytes;
    return peek;
}

static void refuse_head(cgw_connection *connection)
{
    static const char response[] = "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n"
                                   "Content-Type: text/plain\r\nContent-Length: 44\r\n\r\n"
                                   "the request head is over limits.header_size\n";
    cgw_worker *worker = connection->transport.worker;
    send(connection->fd, response, sizeof response - 1, MSG_NOSIGNAL);
    cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, NULL);
    cgw_linger(worker, connection->fd);
    cgw_connection_free(connection);
}

static void hand_to_library(cgw_connection *connection, size_t pool_size)
{
    cgw_shard *shard = cgw_shards_pick(connection->transport.worker->shards, pool_size, connection->fd);
    if (!shard) {
        cgw_connection_close_new(connection);
    } else if (!cgw_shard_add(shard, connection, connection->fd)) {
        cgw_connection_free(connection);
    } else {
        int64_t first_deadline_ms = connection->deadline_ms;
        connection->shard = shard;
        cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        connection->deadline_ms = first_deadline_ms;
    }
}

void cgw_placement_new(cgw_connection *connection)
{
    cgw_peek peek = look(connection);
    if (peek.head == CGW_PEEK_TOO_LARGE)
        refuse_head(connection);
    else if (peek.head == CGW_PEEK_COMPLETE || peek.head == CGW_PEEK_FOREIGN)
        hand_to_library(connection, peek.pool_size);
    else if (connection->peer_closed)
        cgw_connection_close_new(connection);
}

/* The socket starts over as a new connection. The library is left with a dead one, which it closes. */
static bool move_out(cgw_connection *connection)
{
    int dead = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int fd = dead < 0 ? -1 : cgw_connection_detach(connection);
    if (fd >= 0) {
        dup3(dead, connection->fd, O_CLOEXEC);
        cgw_connection_abandon(connection);
        cgw_connection_adopt(connection->transport.worker, fd, &connection->peer);
    }
    if (dead >= 0)
        close(dead);
    return fd >= 0;
}

void cgw_placement_parked(cgw_connection *connection)
{
    cgw_peek peek = look(connection);
    if (peek.head == CGW_PEEK_NOTHING && !connection->peer_closed)
        return;
    bool stays = peek.head == CGW_PEEK_NOTHING || peek.head == CGW_PEEK_FOREIGN ||
                 cgw_shard_suits(connection->shard, peek.pool_size);
    if (!stays && move_out(connection))
        return;
    MHD_resume_connection(connection->mhd);
    cgw_connection_set_state(connection, CGW_CONNECTION_READING);
    cgw_shard_wake(connection->shard);
}

/* When a content reader ends a connection, the library frees it only on a later visit, for which no event
 * comes. */
static void have_visited(cgw_connection *connection)
{
    MHD_suspend_connection(connection->mhd);
    MHD_resume_connection(connection->mhd);
    cgw_shard_wake(connection->shard);
}

void cgw_placement_park(cgw_connection *connection)
{
    cgw_worker *worker = connection->transport.worker;
    if (connection->may_be_closed && !cgw_connection_is_suspended(connection)) {
        have_visited(connection);
        return;
    }
    if (connection->state != CGW_CONNECTION_IDLE || worker->config->tls.cert)
        return;
    MHD_suspend_connection(connection->mhd);
    cgw_connection_set_state(connection, CGW_CONNECTION_PARKED);
    /* Bytes whose edge has passed may wait in the socket. Watching it afresh reports them. */
    if (connection->unread_bytes || connection->peer_closed)
        cgw_worker_watch(worker, EPOLL_CTL_MOD, connection->fd, CGW_CONNECTION_EVENTS, &connection->watch);
}
