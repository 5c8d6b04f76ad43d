#include "reload.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "config/load.h"
#include "ipc/main_threads.h"

/* stat() follows links, so it sees the swap by which Kubernetes updates a mounted volume. */
static uint64_t fingerprint(const cgw_config *config)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < config->sources.count; i++) {
        struct stat status = {0};
        stat(config->sources.at[i], &status);
        int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec};
        sum = cgw_hash_stable(sum, CGW_KEY(facts));
    }
    return sum;
}

cgw_reloader cgw_reloader_make(cgw_config *config, cgw_ipc *ipc)
{
    uint64_t now = fingerprint(config);
    return (cgw_reloader){cgw_config_ref(config), ipc, now, now};
}

void cgw_log_warnings(const cgw_config *config)
{
    for (size_t i = 0; i < config->warnings.count; i++)
        cgw_log(CGW_LOG_WARN, "%s", config->warnings.at[i]);
}

static void send_to(cgw_mailbox *box, cgw_config *config)
{
    cgw_mailbox_post(box, CGW_NEW_MAIN_EVENT(CGW_EVENT_CONFIG, cgw_config_ref(config)));
}

/* The router and auth come first, so that they know whatever a worker may then ask about. */
static void distribute(cgw_ipc *ipc, cgw_config *config)
{
    send_to(ipc->router, config);
    send_to(ipc->auth, config);
    send_to(ipc->revocations, config);
    if (config->websub.url)
        send_to(ipc->websub, config);
    for (unsigned i = 0; i < ipc->worker_count; i++)
        send_to(ipc->workers[i], config);
    if (config->admin.listen.host)
        send_to(ipc->admin, config);
}

static cgw_config *load_next(const cgw_config *running, cgw_error *err)
{
    cgw_config *next = cgw_config_reload(running, err);
    const char *key = next ? cgw_config_restart_key(running, next) : NULL;
    if (!key)
        return next;
    cgw_fail(err, "a change of `%s` needs a restart", key);
    cgw_config_unref(next);
    return NULL;
}

void cgw_reload(cgw_reloader *reloader)
{
    cgw_error err;
    reloader->loaded = reloader->seen = fingerprint(reloader->config);
    cgw_config *next = load_next(reloader->config, &err);
    if (!next) {
        cgw_count(&cgw_stats.reload_failures, 1);
        cgw_health_note(&cgw_stats.reloading, err.text);
        cgw_health_set_down(&cgw_stats.reloading);
        cgw_log(CGW_LOG_ERROR, "reload refused, and the running configuration stays: %s", err.text);
        return;
    }
    cgw_log_configure(next->log.level, next->log.format);
    cgw_log_warnings(next);
    distribute(reloader->ipc, next);
    cgw_config_unref(reloader->config);
    reloader->config = next;
    cgw_count(&cgw_stats.reloads, 1);
    cgw_health_set_up(&cgw_stats.reloading);
    cgw_log(CGW_LOG_INFO, "reloaded the configuration: %zu routes", next->route_count);
}

void cgw_reload_if_changed(cgw_reloader *reloader)
{
    uint64_t before = reloader->seen;
    reloader->seen = fingerprint(reloader->config);
    if (reloader->seen == before && reloader->seen != reloader->loaded)
        cgw_reload(reloader);
}
