#include "http/server.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/turn.h"
#include "http/descriptors.h"
#include "http/endpoint.h"
#include "http/fast_path.h"
#include "http/linger.h"
#include "http/listener.h"
#include "http/placement.h"
#include "http/unread.h"
#include "http/websocket.h"
#include "ipc/main_threads.h"

struct cgw_server {
    cgw_ipc *ipc;
    int listener;
    unsigned running;
    cgw_worker *workers[CGW_WORKERS_MAX];
    pthread_t threads[CGW_WORKERS_MAX];
};

/* A turn reads only so many events, so that polling clients can come back for more during a burst. */
enum { SOCKETS_A_TURN = 256, EVENTS_A_TURN = 2048, EVENT_BYTES_A_TURN = 256 << 10 };
/* Fewer than of the others, as each newcomer that moves to the worker's own epoll is reported there once. */
enum { NEWCOMERS_A_TURN = SOCKETS_A_TURN / 2 };

/* The descriptor is watched edge-triggered, and without a cgw_watch, so its counter need never be read. */
static void wake(void *reader)
{
    eventfd_write(((cgw_worker *)reader)->wake_fd, 1);
}

/* Stands for a worker's `newcomers_epoll` among the events of its own. */
static cgw_watch newcomers_watch;

/* Accepts NULL or a half-built worker. */
static void free_worker(cgw_worker *worker)
{
    if (!worker)
        return;
    cgw_mailbox_on_wake(worker->ipc->workers[worker->index], NULL, NULL);
    for (cgw_event *event; (event = worker->unread);) {
        worker->unread = event->next;
        cgw_event_free(event);
    }
    cgw_websockets_close(worker);
    if (worker->shards && !worker->fast_path)
        cgw_placement_run(worker->shards); /* relays the close frames over TLS */
    cgw_connections_close(worker);
    cgw_shards_free(worker->shards);
    cgw_lingerers_close(worker);
    cgw_protocols_stop(&worker->host);
    cgw_send_batch_free(worker->batch);
    cgw_output_free(&worker->deflated);
    cgw_map_free(&worker->transports);
    cgw_map_free(&worker->unsent.messages);
    cgw_timers_free(&worker->timers);
    free(worker->listener);
    cgw_config_unref(worker->config);
    if (worker->epoll >= 0)
        close(worker->epoll);
    if (worker->newcomers_epoll >= 0)
        close(worker->newcomers_epoll);
    if (worker->wake_fd >= 0)
        close(worker->wake_fd);
    free(worker);
}

static const cgw_mhd_handlers handlers = {cgw_placement_on_started, cgw_endpoint_on_request,
                                          cgw_connection_on_completed, cgw_placement_on_closed};

static cgw_worker *new_worker(cgw_config *config, cgw_ipc *ipc, unsigned index, unsigned fast_path,
                              cgw_error *err)
{
    cgw_worker *worker = CGW_NEW(cgw_worker);
    *worker = (cgw_worker){.ipc = ipc, .index = index, .config = cgw_config_ref(config)};
    worker->fast_path = fast_path;
    worker->stats = &cgw_stats.workers[index];
    worker->batch = cgw_send_batch_new(&worker->stats->uses_io_uring);
    worker->host = (cgw_host){cgw_transport_take_output, cgw_clock_now(), .ipc = ipc, .worker = index,
                              .timers = &worker->timers};
    cgw_list_init(&worker->connections);
    cgw_list_init(&worker->websockets);
    cgw_list_init(&worker->lingerers);
    cgw_list_init(&worker->unsent.grown);
    cgw_list_init(&worker->unsent.counted);
    worker->host.manager = cgw_session_manager_new(&worker->host.now, ipc, index, config);

    worker->epoll = epoll_create1(EPOLL_CLOEXEC);
    worker->newcomers_epoll = epoll_create1(EPOLL_CLOEXEC);
    worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->epoll < 0 || worker->newcomers_epoll < 0 || worker->wake_fd < 0 ||
        !cgw_worker_watch(worker, EPOLL_CTL_ADD, worker->newcomers_epoll, EPOLLIN, &newcomers_watch) ||
        !cgw_worker_watch(worker, EPOLL_CTL_ADD, worker->wake_fd, EPOLLIN | EPOLLET, NULL))
        cgw_fail(err, "cannot make a worker: %s; raise the descriptor limit, or lower `workers`",
                 strerror(errno));
    else
        worker->shards = cgw_shards_new(worker, &handlers, err);
    if (!worker->shards) {
        free_worker(worker);
        return NULL;
    }
    cgw_mailbox_on_wake(ipc->workers[index], wake, worker);
    return worker;
}

static void read_from_worker(cgw_worker *worker, cgw_worker_event *event)
{
    switch (event->kind) {
    case CGW_EVENT_ADOPT:
        cgw_placement_adopt(worker, event->fd, &event->peer);
        event->fd = -1;
        break;
    case CGW_EVENT_REQUEST:
        cgw_protocols_request(&worker->host, event->request);
        break;
    case CGW_EVENT_WRITTEN:
        cgw_protocols_written(&worker->host, event->id);
        break;
    case CGW_EVENT_CLOSED:
        cgw_protocols_closed(&worker->host, event->id);
        break;
    case CGW_EVENT_OUTPUT:
        cgw_transport_read_output(worker, event);
        break;
    default:
        cgw_session_manager_read(worker->host.manager, &event->head);
    }
}

/* The session manager gets these events too. */
static void read_from_main(cgw_worker *worker, const cgw_main_event *event)
{
    worker->stopped |= event->kind == CGW_EVENT_STOP;
    if (event->kind != CGW_EVENT_CONFIG)
        return;
    cgw_config *before = worker->config;
    const cgw_config *config = worker->config = cgw_config_ref(event->config);
    if (config->tls.cert &&
        (strcmp(config->tls.cert, before->tls.cert) != 0 || strcmp(config->tls.key, before->tls.key) != 0))
        cgw_shards_retire(worker->shards);
    cgw_config_unref(before);
}

static void read_events(cgw_worker *worker)
{
    if (!worker->unread && worker->has_events) {
        worker->has_events = false;
        worker->unread = cgw_mailbox_take_all(worker->ipc->workers[worker->index]);
    }
    int64_t bytes = 0;
    for (int count = 0; worker->unread && count < EVENTS_A_TURN && bytes < EVENT_BYTES_A_TURN; count++) {
        cgw_event *event = worker->unread;
        worker->unread = event->next;
        bytes += event->weight;
        if (event->type == CGW_MAIN_EVENT)
            read_from_main(worker, (cgw_main_event *)event);
        if (event->type == CGW_WORKER_EVENT)
            read_from_worker(worker, (cgw_worker_event *)event);
        else if (event->type == CGW_HUB_EVENT || event->type == CGW_FLEET_EVENT)
            cgw_protocols_read_event(&worker->host, event);
        else
            cgw_session_manager_read(worker->host.manager, event);
        cgw_event_free(event);
    }
}

static int sleep_ms(const cgw_worker *worker)
{
    if (worker->unread || worker->has_events || !cgw_list_is_empty(&worker->shards->due))
        return 0;
    int64_t own_ms = cgw_timers_next(&worker->timers);
    int64_t core_ms = cgw_session_manager_due_ms(worker->host.manager);
    int64_t left_ms = (own_ms < core_ms ? own_ms : core_ms) - worker->host.now.ms;
    return left_ms < 0 ? 0 : (int)(left_ms < CGW_TURN_WAIT_MS ? left_ms : CGW_TURN_WAIT_MS);
}

/* Takes some from each epoll, so that neither starves the other. */
static int await_sockets(cgw_worker *worker, struct epoll_event *events, int wait_ms)
{
    int count = epoll_wait(worker->epoll, events, SOCKETS_A_TURN, wait_ms);
    bool may_have_newcomers = count == SOCKETS_A_TURN;
    for (int i = 0; i < count; i++) {
        worker->has_events |= !events[i].data.ptr;
        may_have_newcomers |= events[i].data.ptr == &newcomers_watch;
    }
    if (!may_have_newcomers)
        return count;
    worker->has_events = true; /* a wake may have come between the two calls */
    int newcomers = epoll_wait(worker->newcomers_epoll, events + count, NEWCOMERS_A_TURN, 0);
    return count + MAX(newcomers, 0);
}

/* A turn of the loop reads events and requests, lets the core fan out, and only then writes: so a burst
 * shares its responses. */
static void *work(void *context)
{
    cgw_worker *worker = context;
    cgw_session_manager *manager = worker->host.manager;
    struct epoll_event events[SOCKETS_A_TURN + NEWCOMERS_A_TURN];
    char name[16];
    snprintf(name, sizeof name, "worker-%u", worker->index);
    for (int wait_ms = 0; !worker->stopped;) {
        int count = await_sockets(worker, events, wait_ms);
        worker->host.now = cgw_clock_now();
        cgw_turn_begin(name, worker->host.now.ms);
        /* The mailbox comes first: a request may answer a message that another worker has just passed on. */
        read_events(worker);
        for (int i = 0; i < count; i++) {
            cgw_watch *watch = events[i].data.ptr;
            if (watch && watch != &newcomers_watch)
                watch->ready(watch, events[i].events);
        }
        cgw_placement_run(worker->shards);
        cgw_timers_run(&worker->timers, worker->host.now.ms);
        cgw_unread_shed(worker); /* before the core blames its sessions */
        cgw_session_manager_flush(manager);
        cgw_send_batch_flush(worker->batch);
        cgw_placement_run(worker->shards);
        cgw_send_batch_flush(worker->batch);
        cgw_unread_count(worker);
        cgw_unread_shed(worker);
        if (cgw_session_manager_is_draining(manager))
            worker->is_drained = cgw_session_manager_is_drained(manager) && worker->owed_responses == 0 &&
                                 !cgw_protocols_are_busy(&worker->host);
        wait_ms = sleep_ms(worker);
        cgw_turn_end(cgw_clock_ms(), worker->stopped ? CGW_TURN_NO_LIMIT : wait_ms);
    }
    return NULL;
}

static void choose_send_path(const cgw_server *server, const cgw_config *config)
{
    int cause = 0;
    unsigned count = 0;
    while (config->io_uring && count < server->ipc->worker_count &&
           !(cause = cgw_send_batch_use_io_uring(server->workers[count]->batch)))
        count++;
    if (!config->io_uring)
        cgw_log(CGW_LOG_INFO, "the workers use plain sends, as io_uring is false");
    else if (!cause)
        cgw_log(CGW_LOG_INFO, "the workers send through io_uring");
    else
        cgw_log(CGW_LOG_INFO, "%u of %u workers use plain sends, as io_uring is not available: %s",
                server->ipc->worker_count - count, server->ipc->worker_count,
                cause == EINVAL ? "it takes Linux 5.19 or later" : strerror(cause));
}

cgw_server *cgw_server_start(cgw_config *config, cgw_ipc *ipc, int listener, cgw_error *err)
{
    cgw_server *server = CGW_NEW(cgw_server);
    *server = (cgw_server){ipc, listener};
    cgw_descriptors_start(config);
    unsigned fast_path = cgw_fast_path_choose(config);
    for (unsigned i = 0; i < ipc->worker_count; i++) {
        server->workers[i] = new_worker(config, ipc, i, fast_path, err);
        if (!server->workers[i])
            goto fail;
    }
    assert(server->workers[0]);
    choose_send_path(server, config);
    server->workers[0]->listener = cgw_listener_new(server->workers[0], listener);
    for (; server->running < ipc->worker_count; server->running++) {
        int cause =
            pthread_create(&server->threads[server->running], NULL, work, server->workers[server->running]);
        if (cause) {
            cgw_fail(err, "cannot start a worker thread: %s; lower `workers`", strerror(cause));
            goto fail;
        }
        pthread_setname_np(server->threads[server->running], "cgw-worker");
    }
    return server;
fail:
    cgw_server_stop(server);
    return NULL;
}

bool cgw_server_is_drained(const cgw_server *server)
{
    for (unsigned i = 0; i < server->running; i++)
        if (!server->workers[i]->is_drained)
            return false;
    return true;
}

void cgw_server_stop(cgw_server *server)
{
    if (!server)
        return;
    for (unsigned i = 0; i < server->running; i++)
        cgw_mailbox_post(server->ipc->workers[i], CGW_NEW_MAIN_EVENT(CGW_EVENT_STOP));
    for (unsigned i = 0; i < server->running; i++)
        pthread_join(server->threads[i], NULL);
    for (unsigned i = 0; i < server->ipc->worker_count; i++)
        free_worker(server->workers[i]);
    close(server->listener);
    free(server);
}
