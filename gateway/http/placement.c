#include "http/placement.h"

#include "http/fast_path.h"

enum { RUNS_A_TURN = 16, EXCESS_MAX = 64 };

static void refuse_head(cgw_connection *connection)
{
    static const char response[] = "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n"
                                   "Content-Type: text/plain\r\nContent-Length: 44\r\n\r\n"
                                   "the request head is over limits.header_size\n";
    send(connection->fd, response, sizeof response - 1, MSG_NOSIGNAL);
    cgw_connection_linger(connection);
    cgw_connection_close_new(connection);
}

static void hand_to_library(cgw_connection *connection, size_t pool_size)
{
    connection->shard = cgw_shards_pick(connection->transport.worker->shards, pool_size);
    if (!connection->shard) {
        cgw_connection_close_new(connection);
    } else if (!cgw_shard_add(connection->shard, connection, connection->fd)) {
        cgw_shard_note_closed(connection->shard, connection->mhd);
        cgw_connection_free(connection);
    } else {
        int64_t first_deadline_ms = connection->deadline_ms;
        cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        connection->deadline_ms = first_deadline_ms;
    }
}

/* May free the connection. */
static void place_new(cgw_connection *connection)
{
    cgw_peek peek = cgw_peek_socket(connection->fd, connection->transport.worker->config);
    if (peek.kind == CGW_PEEK_TOO_LARGE)
        refuse_head(connection);
    else if (peek.kind == CGW_PEEK_COMPLETE || peek.kind == CGW_PEEK_OTHER)
        hand_to_library(connection, cgw_fast_path_expect(connection, &peek));
    else if (connection->peer_closed)
        cgw_connection_close_new(connection);
}

static void note_events(cgw_watch *watch, uint32_t events)
{
    cgw_connection *connection = CGW_OWNER(watch, cgw_connection, watch);
    cgw_connection_note_events(connection, events);
    if (events == EPOLLOUT)
        return;
    int fd = connection->state == CGW_CONNECTION_PARKED ? cgw_fast_path_unpark(connection) : -1;
    if (fd >= 0)
        cgw_placement_adopt(connection->transport.worker, fd, &connection->peer);
    else if (connection->state == CGW_CONNECTION_NEW)
        place_new(connection);
}

void cgw_placement_adopt(cgw_worker *worker, int fd, const struct in6_addr *peer)
{
    cgw_connection *connection = cgw_connection_new(worker, fd, peer);
    connection->watch.ready = note_events;
    if ((connection->is_excess && worker->excess_connections > EXCESS_MAX) ||
        !cgw_worker_watch(worker, EPOLL_CTL_ADD, fd, CGW_CONNECTION_EVENTS, &connection->watch))
        cgw_connection_close_new(connection);
}

void cgw_placement_on_started(cgw_connection *connection, cgw_mhd_connection *mhd)
{
    connection->mhd = mhd;
    cgw_shard_note_started(connection->shard, mhd);
}

void cgw_placement_on_closed(cgw_connection *connection)
{
    if (connection->state == CGW_CONNECTION_NEW) /* cgw_shard_add is failing */
        return;
    cgw_fast_path_linger(connection);
    cgw_shard_note_closed(connection->shard, connection->mhd);
    cgw_connection_free(connection);
}

static void run_shard(cgw_shard *shard)
{
    bool has_work = true;
    cgw_fast_path_prefetch(shard);
    for (int runs = 0; has_work && runs < RUNS_A_TURN; runs++) {
        cgw_mhd_run(shard->daemon);
        for (cgw_list *link; (link = cgw_list_shift(&shard->answered));)
            cgw_fast_path_park(CGW_OWNER(link, cgw_connection, in_answered));
        /* 0.9.75 frees a relay in the run after the one that ends it, and does not ask for that run. */
        has_work =
            cgw_mhd_has_work(shard->daemon) || (runs == 0 && cgw_relay_descriptors(shard->shards->worker));
    }
    if (has_work)
        cgw_shard_wake(shard);
    cgw_shard_free_if_spare(shard);
}

void cgw_placement_run(cgw_shards *shards)
{
    /* Those that are woken meanwhile join the list behind this mark, and wait for the next call. */
    cgw_list mark;
    cgw_list_append(&shards->due, &mark);
    for (cgw_list *link; (link = cgw_list_shift(&shards->due)) != &mark;)
        run_shard(CGW_OWNER(link, cgw_shard, in_due));
}
