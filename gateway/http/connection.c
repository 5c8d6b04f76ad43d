#include "http/connection.h"

#include <fcntl.h>
#include <unistd.h>

#include "http/event_stream.h"
#include "http/linger.h"
#include "http/placement.h"

/* Longer than the 60 s of common proxies, so that they close first. */
enum { carrier_ALIVE_MS = 75000, DISTANT_TIMEOUT_S = 86400 };

bool cgw_connection_is_suspended(const cgw_connection *connection)
{
    cgw_connection_state state = connection->state;
    return state == CGW_CONNECTION_HELD || state == CGW_CONNECTION_PARKED || state == CGW_CONNECTION_UPGRADED;
}

static bool owes_response(cgw_connection_state state)
{
    return state == CGW_CONNECTION_HELD || state == CGW_CONNECTION_WRITING;
}

static int64_t deadline_ms(const cgw_connection *connection)
{
    const cgw_worker *worker = connection->transport.worker;
    switch (connection->state) {
    case CGW_CONNECTION_IDLE:
    case CGW_CONNECTION_PARKED:
        return worker->host.now.ms + carrier_ALIVE_MS;
    case CGW_CONNECTION_HELD: /* the hub answers a request in its own time */
        return connection->request.stream ? worker->host.now.ms + worker->config->session.heartbeat_ms
                                          : CGW_NEVER;
    case CGW_CONNECTION_UPGRADED:
    case CGW_CONNECTION_GONE:
        return CGW_NEVER;
    default:
        return worker->host.now.ms + worker->config->limits.request_timeout_ms;
    }
}

void cgw_connection_set_state(cgw_connection *connection, cgw_connection_state state)
{
    cgw_worker *worker = connection->transport.worker;
    worker->owed_responses += owes_response(state) - owes_response(connection->state);
    connection->state = state;
    connection->deadline_ms = deadline_ms(connection);
    cgw_timer_hasten(&worker->timers, &connection->timer, connection->deadline_ms);
}

void cgw_connection_free_body(cgw_connection *connection)
{
    connection->transport.worker->upload_bytes -= connection->request.body.len;
    cgw_buf_free(&connection->request.body);
}

static void end_request(cgw_connection *connection)
{
    cgw_connection_free_body(connection);
    cgw_event_stream_free(connection);
    cgw_buf_free(&connection->request.early);
    memset(&connection->request, 0, sizeof connection->request);
}

void cgw_connection_free(cgw_connection *connection)
{
    cgw_worker *worker = connection->transport.worker;
    cgw_transport_close(&connection->transport);
    end_request(connection);
    cgw_connection_set_state(connection, CGW_CONNECTION_GONE);
    cgw_timer_cancel(&worker->timers, &connection->timer);
    cgw_list_remove(&connection->in_worker);
    cgw_list_remove(&connection->in_answered);
    cgw_count_own(&worker->stats->connections, -1);
    free(connection);
}

void cgw_connection_close_new(cgw_connection *connection)
{
    close(connection->fd);
    cgw_connection_free(connection);
}

/* After a resume the library reads first, which costs a system call, and closes unanswered if the peer has
 * shut its sending side. But a connection with a time-out of its own is visited before any read, and so
 * starts on its response. */
static void answer_before_reading(cgw_connection *connection, bool is_wanted)
{
    MHD_set_connection_option(connection->mhd, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)(is_wanted ? DISTANT_TIMEOUT_S : 0));
}

/* A peer that has only shut its sending side looks the same as one that has left. */
static void abandon_if_left(cgw_connection *connection)
{
    if (connection->peer_closed && !connection->request.answers_half_closed)
        cgw_connection_abandon(connection);
}

void cgw_connection_hold(cgw_connection *connection)
{
    if (!connection->transport.is_stream)
        answer_before_reading(connection, true);
    MHD_suspend_connection(connection->mhd);
    cgw_connection_set_state(connection, CGW_CONNECTION_HELD);
    abandon_if_left(connection); /* its edge may have passed already */
}

void cgw_connection_resume(cgw_connection *connection)
{
    if (cgw_connection_is_suspended(connection)) {
        MHD_resume_connection(connection->mhd);
        cgw_shard_wake(connection->shard);
    }
    if (connection->state != CGW_CONNECTION_WRITING)
        cgw_connection_set_state(connection, CGW_CONNECTION_WRITING);
}

void cgw_connection_abandon(cgw_connection *connection)
{
    connection->abandoned = true;
    cgw_transport_close(&connection->transport);
    shutdown(connection->fd, SHUT_RDWR);
    cgw_connection_resume(connection);
    cgw_shard_wake(connection->shard);
}

int cgw_connection_detach(cgw_connection *connection)
{
    int fd = fcntl(connection->fd, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0)
        cgw_worker_watch(connection->transport.worker, EPOLL_CTL_DEL, connection->fd, 0, NULL);
    return fd;
}

static void note_events(cgw_watch *watch, uint32_t events)
{
    cgw_connection *connection = CGW_OWNER(watch, cgw_connection, watch);
    connection->peer_closed |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    bool has_news = events != EPOLLOUT;
    if (has_news)
        connection->unread_bytes = -1;
    switch (connection->state) {
    case CGW_CONNECTION_NEW:
        if (has_news)
            cgw_placement_new(connection);
        return;
    case CGW_CONNECTION_PARKED:
        if (has_news)
            cgw_placement_parked(connection);
        return;
    case CGW_CONNECTION_HELD:
        abandon_if_left(connection);
        return;
    case CGW_CONNECTION_IDLE:
        if (has_news)
            cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        break;
    case CGW_CONNECTION_WRITING:
        if (events & EPOLLOUT) /* the peer has read more, which earns it more time */
            cgw_connection_set_state(connection, CGW_CONNECTION_WRITING);
        break;
    default:
        break;
    }
    cgw_shard_wake(connection->shard);
}

/* The timer never moves away, so it often fires early. */
static void check_deadline(cgw_timer *timer)
{
    cgw_connection *connection = CGW_OWNER(timer, cgw_connection, timer);
    cgw_worker *worker = connection->transport.worker;
    if (worker->host.now.ms < connection->deadline_ms) {
        cgw_timer_set(&worker->timers, timer, connection->deadline_ms);
    } else if (connection->state == CGW_CONNECTION_NEW) {
        cgw_connection_close_new(connection);
    } else if (connection->state == CGW_CONNECTION_HELD) {
        cgw_event_stream_heartbeat(connection);
    } else {
        if (connection->state == CGW_CONNECTION_WRITING)
            cgw_discard_unsent(connection->fd);
        cgw_connection_abandon(connection);
    }
}

void cgw_connection_adopt(cgw_worker *worker, int fd, const struct in6_addr *peer)
{
    cgw_connection *connection = CGW_NEW(cgw_connection);
    connection->watch.ready = note_events;
    connection->timer.fire = check_deadline;
    connection->fd = fd;
    connection->peer = *peer;
    cgw_transport_open(&connection->transport, worker);
    cgw_list_append(&worker->connections, &connection->in_worker);
    cgw_count_own(&worker->stats->connections, 1);
    cgw_connection_set_state(connection, CGW_CONNECTION_NEW);
    if (!cgw_worker_watch(worker, EPOLL_CTL_ADD, fd, CGW_CONNECTION_EVENTS, &connection->watch))
        cgw_connection_close_new(connection);
}

void cgw_connections_close(cgw_worker *worker)
{
    CGW_LIST_EACH (link, &worker->connections) {
        cgw_connection *connection = CGW_OWNER(link, cgw_connection, in_worker);
        if (connection->state == CGW_CONNECTION_NEW)
            cgw_connection_close_new(connection);
        else
            cgw_connection_abandon(connection);
    }
}

void cgw_connection_on_change(void *shard, struct MHD_Connection *mhd, void **context,
                              enum MHD_ConnectionNotificationCode change)
{
    cgw_connection *connection = *context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = connection = ((cgw_shard *)shard)->adopting;
        connection->mhd = mhd;
        ((cgw_shard *)shard)->adopting = NULL;
        return;
    }
    if (!connection->shard) /* cgw_shard_add is failing */
        return;
    /* It was refused before all of its request was read. */
    bool lingers =
        connection->state == CGW_CONNECTION_READING && !connection->peer_closed && !connection->abandoned;
    int fd = lingers ? cgw_connection_detach(connection) : -1;
    if (fd >= 0)
        cgw_linger(connection->transport.worker, fd);
    cgw_shard_note_closed(shard, mhd);
    cgw_connection_free(connection);
}

void cgw_connection_on_completed(void *unused, struct MHD_Connection *mhd, void **context,
                                 enum MHD_RequestTerminationCode how)
{
    (void)unused;
    (void)mhd;
    cgw_connection *connection = *context;
    if (!connection || connection->state == CGW_CONNECTION_GONE)
        return;
    bool is_read = how == MHD_REQUEST_TERMINATED_COMPLETED_OK && !connection->request.lingers;
    /* The connection may go on, but as another transport. */
    if (connection->transport.is_stream && connection->transport.id) {
        cgw_transport_close(&connection->transport);
        cgw_transport_open(&connection->transport, connection->transport.worker);
    }
    answer_before_reading(connection, false);
    connection->may_be_closed = !is_read || connection->request.stream;
    end_request(connection);
    cgw_connection_set_state(connection, is_read ? CGW_CONNECTION_IDLE : CGW_CONNECTION_READING);
    if (!cgw_list_is_linked(&connection->in_answered))
        cgw_list_append(&connection->shard->answered, &connection->in_answered);
}
