#include "http/shard.h"

#include <assert.h>
#include <limits.h>

#include "http/connection.h"
#include "http/endpoint.h"
#include "http/listener.h"

enum { SHARD_SIZE = 32, CLASS_COUNT = 4, SMALLEST_POOL = 6 << 10, POOL_OVERHEAD = 2560 };
enum { RUNS_A_TURN = 16, TIDY_AFTER_MS = 20 };

typedef struct cgw_shard_class {
    size_t pool_size;
    cgw_list open, full;
} shard_class;

struct cgw_shards {
    cgw_worker *worker;
    shard_class classes[CLASS_COUNT];
    cgw_list retired;
    cgw_list due, untidy;
    cgw_timer tidy;
};

/* The library keeps cookies twice. */
size_t cgw_pool_for_head(size_t head_size)
{
    return 2 * head_size + POOL_OVERHEAD;
}

static struct MHD_Daemon *start_daemon(const cgw_config *config, cgw_shard *shard)
{
    /* With TURBO the library closes without shutdown(), which lets a duplicate of the socket live on. */
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_TURBO |
                     MHD_USE_SUPPRESS_DATE_NO_CLOCK;
#if MHD_VERSION >= 0x00097707
    flags |= MHD_USE_NO_THREAD_SAFETY;
#endif
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, config->tls.cert},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, config->tls.key},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
                                   {MHD_OPTION_END, 0, NULL}};
    if (config->tls.cert)
        flags |= MHD_USE_TLS | MHD_ALLOW_UPGRADE;
    else
        tls[0].option = MHD_OPTION_END;
    return MHD_start_daemon(flags, 0, NULL, NULL, cgw_endpoint_handle, NULL, MHD_OPTION_CONNECTION_LIMIT,
                            (unsigned)INT_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT, shard->pool_size,
                            MHD_OPTION_NOTIFY_CONNECTION, cgw_connection_on_change, shard,
                            MHD_OPTION_NOTIFY_COMPLETED, cgw_connection_on_completed, NULL,
                            MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
}

static cgw_shard *new_shard(cgw_shards *shards, shard_class *size_class)
{
    cgw_shard *shard = CGW_NEW(cgw_shard);
    *shard = (cgw_shard){.shards = shards, .pool_size = size_class->pool_size, .size_class = size_class};
    shard->daemon = start_daemon(shards->worker->config, shard);
    if (!shard->daemon) {
        free(shard);
        return NULL;
    }
    cgw_list_append(&size_class->open, &shard->in_class);
    return shard;
}

static void free_shard(cgw_shard *shard)
{
    shard->size_class = NULL;
    MHD_stop_daemon(shard->daemon);
    cgw_list_remove(&shard->in_class);
    cgw_list_remove(&shard->in_work);
    free(shard);
}

static void tidy(cgw_timer *timer)
{
    cgw_shards *shards = CGW_OWNER(timer, cgw_shards, tidy);
    CGW_LIST_EACH (link, &shards->untidy)
        cgw_shard_wake(CGW_OWNER(link, cgw_shard, in_work));
}

cgw_shards *cgw_shards_new(cgw_worker *worker, cgw_error *err)
{
    cgw_shards *shards = CGW_NEW(cgw_shards);
    shards->worker = worker;
    shards->tidy.fire = tidy;
    cgw_list_init(&shards->retired);
    cgw_list_init(&shards->due);
    cgw_list_init(&shards->untidy);
    /* Beyond the head itself, the largest pool has room for very many header lines. */
    size_t largest = cgw_pool_for_head((size_t)worker->config->limits.header_size) + SMALLEST_POOL;
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        size_t size = (size_t)SMALLEST_POOL << i;
        shards->classes[i].pool_size = i + 1 < CLASS_COUNT && size < largest ? size : largest;
        cgw_list_init(&shards->classes[i].open);
        cgw_list_init(&shards->classes[i].full);
    }
    if (cgw_shards_pick(shards, SIZE_MAX, 0))
        return shards;
    cgw_fail(err, "libmicrohttpd did not start: %s",
             worker->config->tls.cert ? "GnuTLS cannot use tls.cert and tls.key, or descriptors ran out"
                                      : "descriptors ran out; raise their limit");
    cgw_shards_free(shards);
    return NULL;
}

void cgw_shards_retire(cgw_shards *shards)
{
    for (shard_class *size_class = shards->classes; size_class < shards->classes + CLASS_COUNT;
         size_class++) {
        for (cgw_list *link;
             (link = cgw_list_shift(&size_class->open)) || (link = cgw_list_shift(&size_class->full));) {
            cgw_shard *shard = CGW_OWNER(link, cgw_shard, in_class);
            shard->size_class = NULL;
            cgw_list_append(&shards->retired, link);
            cgw_shard_wake(shard);
        }
    }
}

void cgw_shards_free(cgw_shards *shards)
{
    if (!shards)
        return;
    cgw_shards_retire(shards);
    for (cgw_list *link; (link = cgw_list_shift(&shards->retired));)
        free_shard(CGW_OWNER(link, cgw_shard, in_class));
    cgw_timer_cancel(&shards->worker->timers, &shards->tidy);
    free(shards);
}

static void refile(cgw_shard *shard)
{
    if (!shard->size_class)
        return;
    cgw_list_remove(&shard->in_class);
    cgw_list_append(shard->count < SHARD_SIZE ? &shard->size_class->open : &shard->size_class->full,
                    &shard->in_class);
}

cgw_shard *cgw_shards_pick(cgw_shards *shards, size_t pool_size, int fd)
{
    shard_class *size_class = shards->classes;
    while (size_class->pool_size < pool_size &&
           size_class->pool_size < shards->classes[CLASS_COUNT - 1].pool_size)
        size_class++;
    if (!cgw_list_is_empty(&size_class->open))
        return CGW_OWNER(size_class->open.next, cgw_shard, in_class);
    /* A daemon costs a descriptor, so when those are short the full shards grow in turn. */
    cgw_shard *grown =
        cgw_list_is_empty(&size_class->full) ? NULL : CGW_OWNER(size_class->full.next, cgw_shard, in_class);
    cgw_shard *made = grown && fd > cgw_descriptor_limit() / 10 * 9 ? NULL : new_shard(shards, size_class);
    return made ? made : grown;
}

bool cgw_shard_add(cgw_shard *shard, struct cgw_connection *connection, int fd)
{
    struct sockaddr_in unused = {.sin_family = AF_INET};
    shard->adopting = connection;
    bool added = MHD_add_connection(shard->daemon, fd, (struct sockaddr *)&unused, sizeof unused) == MHD_YES;
    assert(!added || !shard->adopting);
    shard->adopting = NULL;
    shard->count += added;
    if (shard->count >= SHARD_SIZE)
        refile(shard);
    cgw_shard_wake(shard);
    return added;
}

void cgw_shard_note_closed(cgw_shard *shard)
{
    if (shard->count-- == SHARD_SIZE)
        refile(shard);
}

void cgw_shard_wake(cgw_shard *shard)
{
    if (shard->is_due)
        return;
    shard->is_due = true;
    cgw_list_remove(&shard->in_work);
    cgw_list_append(&shard->shards->due, &shard->in_work);
}

bool cgw_shards_have_work(const cgw_shards *shards)
{
    return !cgw_list_is_empty(&shards->due);
}

static bool wants_to_run(const cgw_shard *shard)
{
    MHD_UNSIGNED_LONG_LONG wait_ms = 1;
    return MHD_get_timeout(shard->daemon, &wait_ms) == MHD_YES && wait_ms == 0;
}

static bool is_spare(const cgw_shard *shard)
{
    return shard->count == 0 &&
           (!shard->size_class || shard->size_class->open.next != shard->size_class->open.prev);
}

/* After a response, the daemon wants one more run, in which it finds nothing to read and puts the socket in
 * its epoll. The next poll usually comes so soon that waiting for it saves that run and three system calls.
 */
static bool may_wait(const cgw_shard *shard)
{
    return shard->active == 0 && !shard->shards->worker->config->tls.cert;
}

static void run_shard(cgw_shard *shard)
{
    cgw_shards *shards = shard->shards;
    bool wanted = true;
    int runs = 0;
    shard->is_due = false;
    do {
        MHD_run(shard->daemon);
        wanted = wants_to_run(shard);
    } while (wanted && !may_wait(shard) && ++runs < RUNS_A_TURN);

    if (is_spare(shard)) {
        free_shard(shard);
    } else if (wanted && !may_wait(shard)) {
        cgw_shard_wake(shard);
    } else if (wanted && !shard->is_due) {
        cgw_list_append(&shards->untidy, &shard->in_work);
        cgw_timer_hasten(&shards->worker->timers, &shards->tidy, shards->worker->host.now.ms + TIDY_AFTER_MS);
    }
}

void cgw_shards_run(cgw_shards *shards)
{
    /* Those that are woken meanwhile join the list behind this mark, and wait for the next call. */
    cgw_list mark;
    cgw_list_append(&shards->due, &mark);
    for (cgw_list *link; (link = cgw_list_shift(&shards->due)) != &mark;)
        run_shard(CGW_OWNER(link, cgw_shard, in_work));
}
