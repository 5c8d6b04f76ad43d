#include "http/connection.h"

#include <unistd.h>

#include "http/address_limit.h"
#include "http/descriptors.h"
#include "http/linger.h"
#include "http/mhd_private.h"
#include "protocol/sse.h"

/* Longer than the 60 s of common proxies, so that they close first. */
enum { KEEP_ALIVE_MS = 75000 };
enum { EXCESS_MS = 1000 };
/* A comment for an event stream that has been idle, so that proxies do not close it. With a blank line after
 * it, several libraries would report an empty event. */
#define HEARTBEAT ":\n"

static bool owes_response(cgw_connection_state state)
{
    return state == CGW_CONNECTION_HELD || state == CGW_CONNECTION_WRITING;
}

static int64_t deadline_ms(const cgw_connection *connection)
{
    const cgw_worker *worker = connection->transport.worker;
    if (connection->is_excess)
        return worker->host.now.ms + EXCESS_MS;
    switch (connection->state) {
    case CGW_CONNECTION_IDLE:
    case CGW_CONNECTION_PARKED:
        return worker->host.now.ms + KEEP_ALIVE_MS;
    case CGW_CONNECTION_HELD: /* the protocol answers a request in its own time */
        return connection->request.stream ? worker->host.now.ms + worker->config->session.heartbeat_ms
                                          : CGW_NEVER;
    case CGW_CONNECTION_UPGRADED:
    case CGW_CONNECTION_GONE:
        return CGW_NEVER;
    default:
        if (connection->request.stream && connection->request.stream->cut_ms)
            return connection->request.stream->cut_ms;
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

static void set_excess(cgw_connection *connection, bool is_excess)
{
    connection->transport.worker->excess_connections += is_excess - connection->is_excess;
    connection->is_excess = is_excess;
}

bool cgw_connection_count(cgw_connection *connection)
{
    if (!connection->share)
        set_excess(connection, !cgw_address_limit_take(connection->transport.worker, &connection->peer,
                                                       &connection->share));
    return !connection->is_excess;
}

void cgw_connection_free_body(cgw_connection *connection)
{
    connection->transport.worker->upload_bytes -= connection->request.body.len;
    cgw_buf_free(&connection->request.body);
}

static void cut(cgw_unread *unread)
{
    cgw_connection *connection = CGW_OWNER(unread, cgw_body, unread)->connection;
    cgw_discard_unsent(connection->fd);
    cgw_connection_abandon(connection);
}

cgw_body *cgw_body_new(cgw_connection *connection)
{
    cgw_body *body = cgw_resize(NULL, 1, sizeof *body);
    *body = (cgw_body){connection->transport.worker, connection, .unread.cut = cut};
    return body;
}

void cgw_body_free(void *body)
{
    cgw_body *self = body;
    if (!self)
        return;
    cgw_unread_clear(self->worker, &self->unread);
    cgw_output_free(&self->unsent);
    free(self);
}

static void end_request(cgw_connection *connection)
{
    cgw_connection_free_body(connection);
    cgw_body_free(connection->request.stream);
    free(connection->request.opening);
    cgw_buf_free(&connection->request.early);
    cgw_descriptors_give_back(connection->request.descriptors);
    if (connection->request.owns_share)
        cgw_address_limit_give_back(connection->transport.worker, &connection->share);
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
    cgw_list_remove(&connection->in_visited);
    cgw_list_remove(&connection->chore.link);
    cgw_input_free(&connection->input);
    if (connection->mhd)
        connection->tls.session = NULL;
    cgw_tls_free(&connection->tls);
    cgw_count_own(&worker->stats->connections, -1);
    cgw_descriptors_give_back(connection->fd >= 0);
    cgw_address_limit_give_back(worker, &connection->share);
    set_excess(connection, false);
    free(connection);
}

void cgw_connection_close_new(cgw_connection *connection)
{
    close(connection->fd);
    cgw_connection_free(connection);
}

/* Each run of a daemon first visits the connections that have a time-out of their own, so we set one that
 * never fires. A resumed poll then starts on its response before the library reads: that saves 13% of its
 * CPU, and a peer that has shut its sending side is answered. A closed one is freed in the next run. */
static void visit_first(cgw_connection *connection, bool is_wanted)
{
    enum { DAY_S = 86400 };
    cgw_mhd_set_timeout(connection->mhd, is_wanted ? DAY_S : 0);
    cgw_list_remove(&connection->in_visited);
}

/* One visit is enough. A crowd of slow readers would otherwise be visited in every run. */
static void await_visit(cgw_connection *connection)
{
    cgw_list_append(&connection->shard->visited, &connection->in_visited);
}

void cgw_connection_end_visit(cgw_connection *connection)
{
    visit_first(connection, false);
}

/* A peer that has only shut its sending side looks the same as one that has left. */
static void abandon_if_left(cgw_connection *connection)
{
    if (connection->peer_closed && !connection->request.answers_half_closed)
        cgw_connection_abandon_soon(connection);
}

void cgw_connection_hold(cgw_connection *connection)
{
    if (!connection->transport.is_stream)
        visit_first(connection, true);
    if (connection->transport.worker->fast_path)
        cgw_mhd_private_suspend(connection->mhd);
    else
        cgw_mhd_suspend(connection->mhd);
    cgw_connection_set_state(connection, CGW_CONNECTION_HELD);
    abandon_if_left(connection); /* the hang-up may have been reported already */
}

void cgw_connection_resume(cgw_connection *connection)
{
    cgw_connection_state state = connection->state;
    if (state == CGW_CONNECTION_HELD || state == CGW_CONNECTION_PARKED || state == CGW_CONNECTION_UPGRADED) {
        if (connection->transport.worker->fast_path)
            cgw_mhd_private_resume(connection->mhd);
        else
            cgw_mhd_resume(connection->mhd);
        cgw_shard_wake(connection->shard);
    }
    if (state == CGW_CONNECTION_HELD && !connection->transport.is_stream)
        await_visit(connection);
    if (state != CGW_CONNECTION_WRITING)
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

static void abandon_now(cgw_chore *chore)
{
    cgw_connection_abandon(CGW_OWNER(chore, cgw_connection, chore));
}

void cgw_connection_abandon_soon(cgw_connection *connection)
{
    connection->abandoned = true;
    cgw_transport_close(&connection->transport);
    cgw_chore_queue(&connection->transport.worker->shards->chores, &connection->chore, CGW_CHORE_FIRST,
                    abandon_now);
}

bool cgw_connection_needs_descriptors(cgw_connection *connection, int count)
{
    if (count <= connection->request.descriptors)
        return true;
    if (!cgw_descriptors_take(count - connection->request.descriptors, CGW_FOR_SERVING)) {
        cgw_respond_refusal(connection, (cgw_status){503, "the gateway is out of descriptors"});
        return false;
    }
    connection->request.descriptors = count;
    return true;
}

void cgw_connection_linger(cgw_connection *connection)
{
    bool closes_now = connection->peer_closed || connection->abandoned || connection->is_excess;
    int fd = closes_now ? -1 : cgw_descriptor_duplicate(connection->fd);
    if (fd < 0)
        return;
    cgw_worker_watch(connection->transport.worker, EPOLL_CTL_DEL, connection->fd, 0, &connection->watch);
    cgw_linger(connection->transport.worker, fd, &connection->share);
}

void cgw_connection_note_events(cgw_connection *connection, uint32_t events)
{
    bool has_just_closed = !connection->peer_closed && (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR));
    connection->peer_closed |= has_just_closed;
    bool has_input = events != EPOLLOUT;
    connection->input.has_more |= has_input;
    switch (connection->state) {
    case CGW_CONNECTION_NEW:
    case CGW_CONNECTION_PARKED:
        return;
    case CGW_CONNECTION_HELD:
        abandon_if_left(connection);
        return;
    case CGW_CONNECTION_IDLE:
        if (has_input)
            cgw_connection_set_state(connection, CGW_CONNECTION_READING);
        break;
    case CGW_CONNECTION_WRITING:
        if (events & EPOLLOUT) /* the peer has read more, which earns it more time */
            cgw_connection_set_state(connection, CGW_CONNECTION_WRITING);
        break;
    default:
        break;
    }
    /* The library may have met the hang-up first, and missed it: see cgw_endpoint_on_request. */
    if (has_just_closed && connection->state != CGW_CONNECTION_UPGRADED)
        shutdown(connection->fd, SHUT_RD);
    cgw_shard_wake(connection->shard);
}

static bool awaits_first_step(const cgw_connection *connection)
{
    return connection->state == CGW_CONNECTION_NEW && cgw_list_is_linked(&connection->chore.link) &&
           !connection->tls.session;
}

/* A later deadline leaves the timer where it is, which is cheaper than moving it. So it often fires early. */
static void check_deadline(cgw_timer *timer)
{
    cgw_connection *connection = CGW_OWNER(timer, cgw_connection, timer);
    cgw_worker *worker = connection->transport.worker;
    if (worker->host.now.ms < connection->deadline_ms) {
        cgw_timer_set(&worker->timers, timer, connection->deadline_ms);
    } else if (awaits_first_step(connection)) {
        cgw_connection_set_state(connection, CGW_CONNECTION_NEW); /* the delay is ours */
    } else if (connection->state == CGW_CONNECTION_NEW) {
        cgw_connection_close_new(connection);
    } else if (connection->state == CGW_CONNECTION_HELD) {
        cgw_text own = connection->request.protocol->heartbeat;
        cgw_buf_add(&connection->request.stream->unsent.text, own.at ? own : CGW_TEXT(HEARTBEAT));
        cgw_connection_resume(connection);
    } else {
        if (connection->state == CGW_CONNECTION_WRITING)
            cgw_discard_unsent(connection->fd);
        cgw_connection_abandon(connection);
    }
}

cgw_connection *cgw_connection_new(cgw_worker *worker, int fd, const struct in6_addr *peer)
{
    cgw_connection *connection = CGW_NEW(cgw_connection);
    *connection = (cgw_connection){.fd = fd, .timer.fire = check_deadline, .peer = *peer};
    connection->request.descriptors = cgw_relay_descriptors(worker);
    cgw_transport_open(&connection->transport, worker);
    cgw_list_append(&worker->connections, &connection->in_worker);
    cgw_count_own(&worker->stats->connections, 1);
    cgw_connection_count(connection);
    cgw_connection_set_state(connection, CGW_CONNECTION_NEW);
    return connection;
}

void cgw_connections_close(cgw_worker *worker)
{
    CGW_LIST_EACH (cgw_connection, connection, &worker->connections, in_worker) {
        if (connection->state == CGW_CONNECTION_NEW)
            cgw_connection_close_new(connection);
        else
            cgw_connection_abandon(connection);
    }
}

void cgw_respond(cgw_connection *connection, int status, cgw_response *response, const char *content_type)
{
    cgw_response_add_header(response, "Content-Type", content_type);
    if (connection->request.origin) {
        cgw_response_add_header(response, "Access-Control-Allow-Origin", connection->request.origin);
        cgw_response_add_header(response, "Access-Control-Allow-Credentials", "true");
        cgw_response_add_header(response, "Vary", "Origin");
    }
    /* While draining, the next request should be free to reach another gateway. */
    bool is_draining = cgw_session_manager_is_draining(connection->transport.worker->host.manager);
    if (connection->request.lingers || connection->is_excess || (is_draining && status != 101))
        cgw_response_add_header(response, "Connection", "close");
    if (!cgw_mhd_respond(connection->mhd, status, response))
        connection->abandoned = true;
    cgw_connection_resume(connection);
}

static bool is_event_source(const cgw_connection *connection)
{
    const char *accept = cgw_mhd_value(connection->mhd, CGW_HEADER, "Accept");
    return connection->request.may_be_event_source && accept && strcasestr(accept, "text/event-stream");
}

static void respond_retry(cgw_connection *connection, cgw_status refusal)
{
    cgw_output events = {0};
    cgw_sse_write_retry(&events, refusal, cgw_mhd_value(connection->mhd, CGW_QUERY, "events") != NULL);
    cgw_response *response = cgw_response_of_text(cgw_buf_text(&events.text));
    cgw_output_free(&events);
    cgw_response_add_header(response, "Cache-Control", "no-store");
    cgw_respond(connection, 200, response, "text/event-stream;charset=UTF-8");
}

void cgw_respond_refusal(cgw_connection *connection, cgw_status refusal)
{
    if (cgw_sse_should_retry(refusal) && is_event_source(connection)) {
        respond_retry(connection, refusal);
        return;
    }
    CGW_AUTO_FREE char *text = cgw_format("%s\n", refusal.reason);
    cgw_response *response = cgw_response_of_text(cgw_text_of(text));
    cgw_response_add_header(response, "Cache-Control", "no-store");
    cgw_response_add_header(response, "X-Content-Type-Options", "nosniff");
    if (refusal.code == 401)
        cgw_response_add_header(response, "WWW-Authenticate", "Bearer");
    if (refusal.code == 405)
        cgw_response_add_header(response, "Allow", "GET, POST");
    if (refusal.code == 426)
        cgw_response_add_header(response, "Sec-WebSocket-Version", "13");
    if (refusal.code == 429 || refusal.code == 503)
        cgw_response_add_header(response, "Retry-After", "1");
    cgw_respond(connection, refusal.code, response, "text/plain;charset=UTF-8");
}

void cgw_respond_by_protocol(cgw_connection *connection, cgw_request *request,
                             bool (*output)(cgw_http_transport *transport, cgw_output *output))
{
    cgw_worker_count_request(connection->transport.worker, connection->fd, CGW_CONNECTION_EVENTS,
                             &connection->watch);
    connection->request.protocol = request->protocol;
    connection->transport.output = output;
    connection->transport.is_stream = cgw_request_is_stream(request);
    if (!cgw_transport_request(&connection->transport, request))
        cgw_respond_refusal(connection, CGW_OVERLOADED);
    else if (connection->state == CGW_CONNECTION_READING)
        cgw_connection_hold(connection);
}

void cgw_connection_on_completed(cgw_connection *connection, bool is_answered)
{
    if (connection->request.lingers && !connection->transport.worker->fast_path)
        cgw_connection_linger(connection);
    if (connection->state == CGW_CONNECTION_GONE || connection->request.opening)
        return;
    bool is_read = is_answered && !connection->request.lingers;
    /* The connection may serve more requests, but under a new id, so that no late event reaches them. */
    if (connection->transport.is_stream && connection->transport.id) {
        cgw_transport_close(&connection->transport);
        cgw_transport_open(&connection->transport, connection->transport.worker);
    }
    if (connection->request.stream && connection->request.stream->cut_ms)
        shutdown(connection->fd, SHUT_RDWR);
    connection->may_be_closed = !is_read || connection->request.stream;
    visit_first(connection, connection->may_be_closed);
    if (connection->may_be_closed) {
        await_visit(connection);
        cgw_shard_wake(connection->shard);
    }
    end_request(connection);
    cgw_connection_set_state(connection, is_read ? CGW_CONNECTION_IDLE : CGW_CONNECTION_READING);
    if (!cgw_list_is_linked(&connection->in_answered))
        cgw_list_append(&connection->shard->answered, &connection->in_answered);
}
