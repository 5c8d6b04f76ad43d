#include "http/server.h"

#include <pthread.h>
#include <unistd.h>

#include "http/listener.h"

struct cgw_server {
    cgw_post *post;
    int listener;
    unsigned running;
    cgw_worker *workers[CGW_WORKERS_MAX];
    pthread_t threads[CGW_WORKERS_MAX];
};

static void *work(void *worker)
{
    cgw_worker_run(worker);
    return NULL;
}

cgw_server *cgw_server_start(cgw_config *config, cgw_post *post, int listener, cgw_error *err)
{
    cgw_server *server = CGW_NEW(cgw_server);
    server->post = post;
    server->listener = listener;
    for (unsigned i = 0; i < post->worker_count; i++) {
        server->workers[i] = cgw_worker_new(config, post, i, err);
        if (!server->workers[i])
            goto fail;
    }
    server->workers[0]->listener = cgw_listener_new(server->workers[0], listener);
    for (; server->running < post->worker_count; server->running++) {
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
        cgw_mailbox_post(server->post->workers[i], cgw_letter_new(CGW_LETTER_STOP, 0));
    for (unsigned i = 0; i < server->running; i++)
        pthread_join(server->threads[i], NULL);
    for (unsigned i = 0; i < server->post->worker_count; i++)
        cgw_worker_free(server->workers[i]);
    close(server->listener);
    free(server);
}
