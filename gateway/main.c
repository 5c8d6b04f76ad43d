/* main.c: starts the parts, turns signals into reloads and a drain, and stops the parts. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "admin/admin.h"
#include "auth/auth.h"
#include "base/clock.h"
#include "base/listen.h"
#include "base/turn.h"
#include "cli/cli.h"
#include "http/server.h"
#include "ipc/main_threads.h"
#include "reload.h"
#include "router_thread.h"

enum { WATCH_EVERY_MS = 500, DRAIN_CHECK_MS = 10 };

typedef struct {
    cgw_ipc *ipc;
    cgw_store *store;
    cgw_auth *auth;
    cgw_router_thread *router_thread;
    cgw_admin *admin;
    cgw_server *server;
} gateway;

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Before any thread starts, so that each inherits the mask and only next_signal takes these. */
static sigset_t block_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    /* A closed socket and a full disk are errors of the call that meets them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signals;
}

/* Returns -1 if none comes in time. */
static int next_signal(const sigset_t *signals, long wait_ms)
{
    cgw_turn_end(cgw_clock_ms(), (int)wait_ms);
    int signal = sigtimedwait(signals, NULL, &(struct timespec){wait_ms / 1000, wait_ms % 1000 * 1000000});
    cgw_turn_begin("main", cgw_clock_ms());
    return signal;
}

static bool start_helpers(gateway *parts, cgw_config *config, cgw_error *err)
{
    if (config->data_dir && !(parts->store = cgw_store_open(config->data_dir, err)))
        return false;
    if (config->admin.listen.host && !(parts->admin = cgw_admin_start(config, parts->ipc, err)))
        return false;
    parts->auth = cgw_auth_start(config, parts->ipc, err);
    parts->router_thread =
        parts->auth ? cgw_router_thread_start(config, parts->ipc, parts->store, err) : NULL;
    return parts->router_thread != NULL;
}

/* The port comes first, so that a second gateway on it fails before it touches a broker. */
static bool start(gateway *parts, cgw_config *config, cgw_error *err)
{
    int listener = cgw_listen(config->listen.host, config->listen.port, "listen", err);
    if (listener < 0)
        return false;
    if (!start_helpers(parts, config, err)) {
        close(listener);
        return false;
    }
    parts->server = cgw_server_start(config, parts->ipc, listener, err);
    return parts->server != NULL;
}

/* The workers go first, so that the broker still gets their last settlements. */
static void stop(gateway *parts)
{
    cgw_server_stop(parts->server);
    cgw_router_thread_stop(parts->router_thread);
    cgw_auth_stop(parts->auth);
    cgw_admin_stop(parts->admin);
    cgw_store_close(parts->store);
    cgw_ipc_free(parts->ipc);
}

static void announce(const cgw_config *config)
{
    bool is_v6 = strchr(config->listen.host, ':');
    cgw_log(CGW_LOG_INFO, "cometgw " COMETGW_VERSION " serves Bayeux at %s://%s%s%s:%u%s with %d workers",
            config->tls.cert ? "https" : "http", is_v6 ? "[" : "", config->listen.host, is_v6 ? "]" : "",
            config->listen.port, config->path, (int)config->workers);
}

static void drain(const gateway *parts, const cgw_config *config, const sigset_t *signals)
{
    int64_t deadline_ms = cgw_clock_ms() + config->drain_ms;
    cgw_log(CGW_LOG_INFO, "draining for up to %g s; a second signal stops at once",
            (double)config->drain_ms / 1000);
    cgw_stats.draining = true;
    for (unsigned i = 0; i < parts->ipc->worker_count; i++)
        cgw_mailbox_post(parts->ipc->workers[i], CGW_NEW_MAIN_EVENT(CGW_EVENT_DRAIN));
    int signal = -1;
    do
        signal = next_signal(signals, DRAIN_CHECK_MS);
    while (signal != SIGINT && signal != SIGTERM && !cgw_server_is_drained(parts->server) &&
           cgw_clock_ms() < deadline_ms);
}

static void run(const gateway *parts, cgw_config *config, const sigset_t *signals)
{
    cgw_reloader reloader = cgw_reloader_make(config, parts->ipc);
    cgw_turn_begin("main", cgw_clock_ms());
    announce(config);
    for (int signal = -1; signal != SIGINT && signal != SIGTERM;
         signal = next_signal(signals, WATCH_EVERY_MS)) {
        if (signal == SIGHUP)
            cgw_reload(&reloader);
        else if (reloader.config->watch)
            cgw_reload_if_changed(&reloader);
    }
    drain(parts, reloader.config, signals);
    cgw_config_unref(reloader.config);
}

static int serve(cgw_config *config)
{
    sigset_t signals = block_signals();
    raise_descriptor_limit();
    cgw_log_warnings(config);
    gateway parts = {.ipc = cgw_ipc_new((unsigned)config->workers)};
    cgw_error err;
    bool started = start(&parts, config, &err);
    if (started)
        run(&parts, config, &signals);
    else
        cgw_log(CGW_LOG_ERROR, "%s", err.text);
    stop(&parts);
    return started ? CGW_EXIT_OK : CGW_EXIT_FAILED;
}

int main(int argc, char **argv)
{
    return cgw_cli_run(argc, argv, serve);
}
