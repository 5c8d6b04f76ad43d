#include "http/placement.h"

#include <gnutls/gnutls.h>

#include "base/clock.h"
#include "http/fast_path.h"

enum { RUNS_A_TURN = 16, CHORES_A_TURN_US = 2000, EXCESS_MAX = 64 };

static void refuse_head(cgw_connection *connection)
{
    static const char response[] = "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n"
                                   "Content-Type: text/plain\r\nContent-Length: 44\r\n\r\n"
                                   "the request head is over limits.header_size\n";
    if (connection->tls.session)
        gnutls_record_send(connection->tls.session, response, sizeof response - 1);
    else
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
        cgw_shard_note_closed(connection->shard);
        cgw_connection_free(connection);
    } else {
        int64_t first_deadline_ms = connection->deadline_ms;
        cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        connection->deadline_ms = first_deadline_ms;
    }
}

/* May free the connection. */
static void place(cgw_connection *connection, cgw_peek peek)
{
    if (peek.kind == CGW_PEEK_TOO_LARGE)
        refuse_head(connection);
    else if (peek.kind == CGW_PEEK_COMPLETE || peek.kind == CGW_PEEK_OTHER)
        hand_to_library(connection, cgw_fast_path_expect(connection, &peek));
    else if (connection->peer_closed &&
             !(connection->transport.worker->fast_path && connection->input.has_more))
        cgw_connection_close_new(connection);
}

static bool start_tls(cgw_connection *connection)
{
    cgw_worker *worker = connection->transport.worker;
    cgw_shards *shards = worker->shards;
    if (!shards->credentials)
        shards->credentials = cgw_tls_credentials_new(worker->config);
    if (!shards->credentials || !cgw_tls_start(&connection->tls, shards->credentials, connection->fd))
        return false;
    cgw_tls_offer_resumption(connection->tls.session, worker->stats);
    return true;
}

/* Without the fast path the library does the handshake, and only its first step, the dearest, is a chore. */
static void step_handshake(cgw_chore *chore)
{
    cgw_connection *connection = CGW_OWNER(chore, cgw_connection, chore);
    cgw_tls *tls = &connection->tls;
    if (!tls->session)
        cgw_connection_set_state(connection, CGW_CONNECTION_NEW); /* its time starts now */
    if (!connection->transport.worker->fast_path) {
        hand_to_library(connection, SIZE_MAX);
    } else if ((!tls->session && !start_tls(connection)) || !cgw_tls_handshake(tls)) {
        cgw_connection_linger(connection);
        cgw_connection_close_new(connection);
    } else if (tls->is_established) {
        place(connection, cgw_fast_path_peek(connection));
    } else if (cgw_tls_handshake_has_input(tls)) {
        cgw_chore_queue(&connection->transport.worker->shards->chores, chore, CGW_CHORE_LAST, step_handshake);
    }
}

static void note_events(cgw_watch *watch, uint32_t events)
{
    cgw_connection *connection = CGW_OWNER(watch, cgw_connection, watch);
    const cgw_worker *worker = connection->transport.worker;
    cgw_connection_note_events(connection, events);
    bool is_new = connection->state == CGW_CONNECTION_NEW;
    if (is_new && worker->config->tls.cert && !connection->tls.is_established) {
        if (connection->peer_closed && !connection->tls.session)
            cgw_connection_close_new(connection);
        else if (events != EPOLLOUT || connection->tls.session)
            cgw_chore_queue(&worker->shards->chores, &connection->chore,
                            connection->tls.session ? CGW_CHORE_FIRST : CGW_CHORE_LAST, step_handshake);
    } else if (events == EPOLLOUT || connection->abandoned) {
        return;
    } else if (is_new) {
        place(connection, worker->fast_path ? cgw_fast_path_peek(connection)
                                            : cgw_peek_socket(connection->fd, worker->config));
    } else if (connection->state == CGW_CONNECTION_PARKED) {
        cgw_peek peek = cgw_fast_path_unpark(connection);
        if (connection->state == CGW_CONNECTION_NEW)
            place(connection, peek);
    }
}

void cgw_placement_adopt(cgw_worker *worker, int fd, const struct in6_addr *peer)
{
    cgw_connection *connection = cgw_connection_new(worker, fd, peer);
    connection->watch = (cgw_watch){note_events, CGW_NEWCOMER_REQUESTS};
    if ((connection->is_excess && worker->excess_connections > EXCESS_MAX) ||
        !cgw_worker_watch(worker, EPOLL_CTL_ADD, fd, CGW_CONNECTION_EVENTS, &connection->watch))
        cgw_connection_close_new(connection);
}

void cgw_placement_on_started(cgw_connection *connection, cgw_mhd_connection *mhd)
{
    connection->mhd = mhd;
    if (connection->transport.worker->fast_path)
        cgw_fast_path_start(connection);
    else if (connection->transport.worker->config->tls.cert)
        cgw_tls_offer_resumption(cgw_mhd_tls_session(mhd), connection->transport.worker->stats);
}

void cgw_placement_on_closed(cgw_connection *connection)
{
    if (!connection ||
        connection->state == CGW_CONNECTION_NEW) /* it has moved, or cgw_shard_add is failing */
        return;
    cgw_fast_path_linger(connection);
    cgw_shard_note_closed(connection->shard);
    cgw_connection_free(connection);
}

static void run_shard(cgw_shard *shard)
{
    bool has_work = true;
    for (int runs = 0; has_work && runs < RUNS_A_TURN; runs++) {
        cgw_list mark;
        cgw_list_append(&shard->visited, &mark);
        cgw_mhd_run(shard->daemon);
        for (cgw_list *link; (link = cgw_list_shift(&shard->visited)) != &mark;)
            cgw_connection_end_visit(CGW_OWNER(link, cgw_connection, in_visited));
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

static void run_due(cgw_shards *shards)
{
    /* Those that are woken meanwhile join the list behind this mark, and wait for the next call. */
    cgw_list mark;
    cgw_list_append(&shards->due, &mark);
    for (cgw_list *link; (link = cgw_list_shift(&shards->due)) != &mark;)
        run_shard(CGW_OWNER(link, cgw_shard, in_due));
}

/* The library's part of a chore counts towards the slice too. */
static void do_chores(cgw_timer *timer)
{
    cgw_shards *shards = CGW_OWNER(timer, cgw_shards, chores_timer);
    int64_t until_us = cgw_clock_us() + CHORES_A_TURN_US;
    while (cgw_chore_run_next(&shards->chores)) {
        run_due(shards);
        if (cgw_clock_us() >= until_us)
            break;
    }
}

void cgw_placement_run(cgw_shards *shards)
{
    run_due(shards);
    shards->chores_timer.fire = do_chores;
    if (!cgw_list_is_empty(&shards->chores))
        cgw_timer_set(&shards->worker->timers, &shards->chores_timer, 0);
}
