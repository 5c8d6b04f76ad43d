#include "http/worker.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "http/connection.h"
#include "http/linger.h"
#include "http/listener.h"
#include "http/websocket.h"

/* A turn reads only so much mail, so that polling clients can come back for more during a burst. */
enum {
    EVENTS_A_TURN = 256,
    LETTERS_A_TURN = 2048,
    LETTER_BYTES_A_TURN = 256 << 10,
    LONGEST_SLEEP_MS = 60000
};

bool cgw_worker_watch(cgw_worker *worker, int operation, int fd, uint32_t events, cgw_watch *watch)
{
    return epoll_ctl(worker->epoll, operation, fd, &(struct epoll_event){events, {.ptr = watch}}) == 0;
}

/* The descriptor is watched edge-triggered, and without a cgw_watch, so its counter need never be read. */
static void wake(void *reader)
{
    eventfd_write(((cgw_worker *)reader)->mail_fd, 1);
}

cgw_worker *cgw_worker_new(cgw_config *config, cgw_post *post, unsigned index, cgw_error *err)
{
    cgw_worker *worker = CGW_NEW(cgw_worker);
    worker->host = (cgw_hub_host){cgw_transport_take_output, cgw_clock_now()};
    worker->post = post;
    worker->index = index;
    worker->stats = &cgw_stats.workers[index];
    worker->config = cgw_config_hold(config);
    cgw_list_init(&worker->connections);
    cgw_list_init(&worker->websockets);
    cgw_list_init(&worker->lingerers);
    worker->hub = cgw_hub_new(&worker->host, post, index, config);

    worker->epoll = epoll_create1(EPOLL_CLOEXEC);
    worker->mail_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->epoll < 0 || worker->mail_fd < 0 ||
        !cgw_worker_watch(worker, EPOLL_CTL_ADD, worker->mail_fd, EPOLLIN | EPOLLET, NULL))
        cgw_fail(err, "cannot make a worker: %s; raise the descriptor limit, or lower `workers`",
                 strerror(errno));
    else
        worker->shards = cgw_shards_new(worker, err);
    if (!worker->shards) {
        cgw_worker_free(worker);
        return NULL;
    }
    cgw_mailbox_on_wake(post->workers[index], wake, worker);
    return worker;
}

void cgw_worker_free(cgw_worker *worker)
{
    if (!worker)
        return;
    cgw_mailbox_on_wake(worker->post->workers[worker->index], NULL, NULL);
    for (cgw_letter *letter; (letter = worker->unread);) {
        worker->unread = letter->next;
        cgw_letter_free(letter);
    }
    cgw_listener_free(worker->listener);
    cgw_websockets_close(worker);
    cgw_connections_close(worker);
    cgw_shards_free(worker->shards);
    cgw_lingerers_close(worker);
    cgw_hub_free(worker->hub);
    cgw_map_free(&worker->transports);
    cgw_timers_free(&worker->timers);
    cgw_config_release(worker->config);
    if (worker->epoll >= 0)
        close(worker->epoll);
    if (worker->mail_fd >= 0)
        close(worker->mail_fd);
    free(worker);
}

static void adopt_config(cgw_worker *worker, cgw_config *config)
{
    cgw_config *before = worker->config;
    worker->config = cgw_config_hold(config);
    if (config->tls.cert &&
        (strcmp(config->tls.cert, before->tls.cert) != 0 || strcmp(config->tls.key, before->tls.key) != 0))
        cgw_shards_retire(worker->shards);
    cgw_config_release(before);
}

static void read_letter(cgw_worker *worker, cgw_letter *letter)
{
    switch (letter->kind) {
    case CGW_LETTER_STOP:
        worker->stopped = true;
        return;
    case CGW_LETTER_ADOPT:
        cgw_connection_adopt(worker, letter->adopt.fd, &letter->adopt.peer);
        letter->adopt.fd = -1;
        return;
    case CGW_LETTER_OUTPUT:
        cgw_transport_read_output(worker, letter);
        return;
    case CGW_LETTER_CONFIG:
        adopt_config(worker, letter->config);
        break;
    case CGW_LETTER_DRAIN:
        worker->draining = true;
        break;
    default:
        break;
    }
    cgw_hub_read(worker->hub, letter);
}

static void read_mail(cgw_worker *worker)
{
    if (!worker->unread && worker->has_mail) {
        worker->has_mail = false;
        worker->unread = cgw_mailbox_take_all(worker->post->workers[worker->index]);
    }
    int64_t bytes = 0;
    for (int count = 0; worker->unread && count < LETTERS_A_TURN && bytes < LETTER_BYTES_A_TURN; count++) {
        cgw_letter *letter = worker->unread;
        worker->unread = letter->next;
        bytes += letter->weight;
        read_letter(worker, letter);
        cgw_letter_free(letter);
    }
}

static int sleep_ms(const cgw_worker *worker)
{
    if (worker->unread || worker->has_mail || cgw_shards_have_work(worker->shards))
        return 0;
    int64_t own_ms = cgw_timers_next(&worker->timers);
    int64_t hub_ms = cgw_hub_due_ms(worker->hub);
    int64_t left_ms = (own_ms < hub_ms ? own_ms : hub_ms) - worker->host.now.ms;
    return left_ms < 0 ? 0 : (int)(left_ms < LONGEST_SLEEP_MS ? left_ms : LONGEST_SLEEP_MS);
}

void cgw_worker_run(cgw_worker *worker)
{
    struct epoll_event events[EVENTS_A_TURN];
    while (!worker->stopped) {
        int count = epoll_wait(worker->epoll, events, EVENTS_A_TURN, sleep_ms(worker));
        worker->host.now = cgw_clock_now();
        /* Mail comes first: a request may answer a message that another worker has just passed on. */
        for (int i = 0; i < count; i++)
            worker->has_mail |= !events[i].data.ptr;
        read_mail(worker);
        for (int i = 0; i < count; i++) {
            cgw_watch *watch = events[i].data.ptr;
            if (watch)
                watch->ready(watch, events[i].events);
        }
        cgw_shards_run(worker->shards);
        cgw_timers_run(&worker->timers, worker->host.now.ms);
        cgw_hub_flush(worker->hub);
        cgw_shards_run(worker->shards);
        if (worker->draining)
            worker->is_drained = cgw_hub_is_drained(worker->hub) && worker->owed_responses == 0;
    }
}
