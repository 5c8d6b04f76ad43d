/* main.c: starts the parts, turns signals into reloads and a drain, and stops the parts. */
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "admin/admin.h"
#include "auth/auth.h"
#include "base/clock.h"
#include "base/listen.h"
#include "base/log_writer.h"
#include "base/timer.h"
#include "base/trim.h"
#include "base/turn.h"
#include "cli/cli.h"
#include "http/server.h"
#include "reload.h"
#include "revocation/keeper.h"
#include "router/terminus.h"
#include "router_thread.h"
#include "signals.h"
#include "websub/thread.h"

enum { WATCH_EVERY_MS = 500, DRAIN_CHECK_MS = 10 };

typedef struct {
    cgw_ipc *ipc;
    cgw_signals *signals;
    cgw_store *store;
    cgw_keeper *keeper;
    cgw_auth *auth;
    cgw_router_thread *router_thread;
    cgw_websub_thread *websub;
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

/* Without a name of its own, a gateway goes by its host and port. */
static void name_instance(const gateway *parts, const cgw_config *config)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    CGW_AUTO_FREE char *place = cgw_format("%s:%u", host, config->listen.port);
    const char *name = cgw_instance_name(config, parts->store);
    (void)snprintf(parts->ipc->instance, sizeof parts->ipc->instance, "%s", name ? name : place);
    cgw_audit_set_instance(parts->ipc->audit, parts->ipc->instance);
}

static bool start_helpers(gateway *parts, cgw_config *config, cgw_error *err)
{
    if (config->data_dir && !(parts->store = cgw_store_open(config->data_dir, err)))
        return false;
    name_instance(parts, config);
    if (!(parts->keeper = cgw_keeper_start(config, parts->ipc, err)))
        return false;
    if (config->admin.listen.host && !(parts->admin = cgw_admin_start(config, parts->ipc, err)))
        return false;
    parts->auth = cgw_auth_start(config, parts->ipc, err);
    parts->router_thread =
        parts->auth ? cgw_router_thread_start(config, parts->ipc, parts->store, err) : NULL;
    return parts->router_thread && cgw_websub_thread_start(&parts->websub, config, parts->ipc, err);
}

/* The port comes first, so that a second gateway on it fails before it touches a broker. */
static bool start(gateway *parts, cgw_config *config, cgw_error *err)
{
    if (!cgw_log_start(err) || !(parts->signals = cgw_signals_start(parts->ipc, config->drain_ms, err)))
        return false;
    cgw_log_warnings(config);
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
    cgw_turn_end(cgw_clock_ms(), CGW_TURN_NO_LIMIT); /* if a join takes long, another thread is to blame */
    cgw_server_stop(parts->server);
    cgw_websub_thread_stop(parts->websub);
    cgw_keeper_stop(parts->keeper);
    cgw_router_thread_stop(parts->router_thread);
    cgw_auth_stop(parts->auth);
    cgw_admin_stop(parts->admin);
    cgw_store_close(parts->store);
    cgw_signals_stop(parts->signals);
    cgw_ipc_free(parts->ipc);
}

static void announce(const cgw_config *config)
{
    bool is_v6 = strchr(config->listen.host, ':');
    cgw_log(CGW_LOG_INFO, "cometgw " COMETGW_VERSION " serves Bayeux at %s://%s%s%s:%u%s with %d workers",
            config->tls.cert ? "https" : "http", is_v6 ? "[" : "", config->listen.host, is_v6 ? "]" : "",
            config->listen.port, config->path, (int)config->workers);
}

static bool wait_for_signal(int wait_ms)
{
    cgw_turn_end(cgw_clock_ms(), wait_ms);
    bool has_come = cgw_signals_wait(wait_ms);
    cgw_turn_begin("main", cgw_clock_ms());
    return has_come;
}

/* Roughly, of the kinds that come and go with clients. */
static int64_t bytes_in_use(const cgw_ipc *ipc)
{
    enum { A_SESSION = 1 << 10, A_CONNECTION = 4 << 10 };
    int64_t bytes = ipc->subscribed_bytes + cgw_stats.queued_bytes + ipc->sessions * A_SESSION;
    for (unsigned i = 0; i < ipc->worker_count; i++)
        bytes += ipc->backlog[i] + cgw_stats.workers[i].connections * A_CONNECTION;
    return bytes;
}

static void run(const gateway *parts, cgw_config *config)
{
    cgw_turn_begin("main", cgw_clock_ms());
    cgw_reloader reloader = cgw_reloader_make(config, parts->ipc);
    cgw_trim trim = {0};
    announce(config);
    for (bool is_asked = false; cgw_signals_drain_ends_ms(parts->signals) == CGW_NEVER;
         is_asked = wait_for_signal(WATCH_EVERY_MS)) {
        if (is_asked)
            cgw_reload(&reloader);
        else if (reloader.config->watch)
            cgw_reload_if_changed(&reloader);
        cgw_signals_set_drain(parts->signals, reloader.config->drain_ms);
        cgw_trim_if_fallen(&trim, bytes_in_use(parts->ipc), cgw_clock_ms());
    }
    while (!cgw_server_is_drained(parts->server) &&
           cgw_clock_ms() < cgw_signals_drain_ends_ms(parts->signals))
        wait_for_signal(DRAIN_CHECK_MS);
    cgw_config_unref(reloader.config);
}

static int serve(cgw_config *config)
{
    cgw_signals_block();
    raise_descriptor_limit();
    gateway parts = {.ipc = cgw_ipc_new((unsigned)config->workers)};
    cgw_error err;
    bool started = start(&parts, config, &err);
    if (started)
        run(&parts, config);
    else
        cgw_log(CGW_LOG_ERROR, "%s", err.text);
    stop(&parts);
    cgw_log_writer_flush();
    return started ? CGW_EXIT_OK : CGW_EXIT_FAILED;
}

int main(int argc, char **argv)
{
    return cgw_cli_run(argc, argv, serve);
}
