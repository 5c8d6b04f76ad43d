#include "http/shard.h"

#include <limits.h>
#include <sys/param.h>

#include "http/descriptors.h"

/* Shards of 12 or 16 measured no faster. */
enum { SHARD_SIZE = 32, CROWDED_SHARD_SIZE = 256 };

/* The steps are finest where the heads of browsers fall. */
static const size_t pool_sizes[CGW_SHARD_CLASSES] = {2048, 3072,  3584,  4096,  5120,    6144,
                                                     8192, 12288, 16384, 24576, SIZE_MAX};

static void wake_when_ready(cgw_watch *watch, uint32_t events)
{
    (void)events;
    cgw_shard_wake(CGW_OWNER(watch, cgw_shard, watch));
}

/* At most: an epoll, and without the fast path another for upgrades, and an eventfd. */
static int descriptors_of_daemon(const cgw_worker *worker)
{
    return worker->fast_path ? 1 : 3;
}

static void free_shard(cgw_shard *shard)
{
    shard->size_class = NULL;
    if (shard->daemon)
        cgw_mhd_stop(shard->daemon);
    cgw_descriptors_give_back(descriptors_of_daemon(shard->shards->worker));
    cgw_list_remove(&shard->in_class);
    cgw_list_remove(&shard->in_due);
    free(shard);
}

static cgw_shard *new_shard(cgw_shards *shards, cgw_shard_class *size_class, unsigned capacity)
{
    cgw_worker *worker = shards->worker;
    if (!cgw_descriptors_take(descriptors_of_daemon(worker), CGW_FOR_SERVING))
        return NULL;
    cgw_shard *shard = CGW_NEW(cgw_shard);
    *shard = (cgw_shard){.shards = shards, .pool_size = size_class->pool_size, .size_class = size_class};
    shard->capacity = capacity;
    cgw_list_init(&shard->answered);
    cgw_list_init(&shard->visited);
    shard->daemon = cgw_mhd_start(worker->config, shard->pool_size, worker->fast_path, shards->handlers);
    if (!shard->daemon) {
        free_shard(shard);
        return NULL;
    }
    cgw_list_append(&size_class->open, &shard->in_class);
    shard->watch.ready = wake_when_ready;
    /* The fast path wakes a shard by the events of its sockets alone, which the worker watches anyway. */
    if (worker->fast_path ||
        cgw_worker_watch(worker, EPOLL_CTL_ADD, cgw_mhd_descriptor(shard->daemon), EPOLLIN, &shard->watch))
        return shard;
    free_shard(shard);
    return NULL;
}

cgw_shards *cgw_shards_new(cgw_worker *worker, const cgw_mhd_handlers *handlers, cgw_error *err)
{
    cgw_shards *shards = CGW_NEW(cgw_shards);
    *shards = (cgw_shards){worker, handlers};
    cgw_list_init(&shards->retired);
    cgw_list_init(&shards->due);
    cgw_list_init(&shards->chores);
    /* Room for a head of limits.header_size, a copy of its cookies, and a header or cookie per 100 bytes. */
    size_t largest = (size_t)worker->config->limits.header_size * 11 / 4;
    for (size_t i = 0; i < CGW_SHARD_CLASSES; i++) {
        shards->classes[i].pool_size = MIN(pool_sizes[i], largest);
        cgw_list_init(&shards->classes[i].open);
        cgw_list_init(&shards->classes[i].full);
    }
    if (cgw_shards_pick(shards, SIZE_MAX))
        return shards;
    cgw_fail(err, "libmicrohttpd did not start: %s",
             worker->config->tls.cert ? "GnuTLS cannot use tls.cert and tls.key, or descriptors ran out"
                                      : "descriptors ran out; raise their limit");
    cgw_shards_free(shards);
    return NULL;
}

static void retire_daemons(cgw_shards *shards)
{
    for (cgw_shard_class *each = shards->classes; each < shards->classes + CGW_SHARD_CLASSES; each++) {
        for (cgw_list *link; (link = cgw_list_shift(&each->open)) || (link = cgw_list_shift(&each->full));) {
            cgw_shard *shard = CGW_OWNER(link, cgw_shard, in_class);
            shard->size_class = NULL;
            cgw_list_append(&shards->retired, link);
            cgw_shard_wake(shard);
        }
    }
}

/* The fast path does the handshakes itself, so its daemons make no use of their certificate. */
void cgw_shards_retire(cgw_shards *shards)
{
    cgw_tls_credentials_unref(shards->credentials);
    shards->credentials = NULL;
    if (!shards->worker->fast_path)
        retire_daemons(shards);
}

void cgw_shards_free(cgw_shards *shards)
{
    if (!shards)
        return;
    cgw_timer_cancel(&shards->worker->timers, &shards->chores_timer);
    while (cgw_chore_run_next(&shards->chores))
        continue;
    cgw_tls_credentials_unref(shards->credentials);
    retire_daemons(shards);
    for (cgw_list *link; (link = cgw_list_shift(&shards->retired));)
        free_shard(CGW_OWNER(link, cgw_shard, in_class));
    free(shards);
}

/* Moves it to the end of the open or the full shards of its class. */
static void refile(cgw_shard *shard)
{
    if (!shard->size_class)
        return;
    cgw_list_remove(&shard->in_class);
    cgw_list_append(shard->count < shard->capacity ? &shard->size_class->open : &shard->size_class->full,
                    &shard->in_class);
}

bool cgw_shard_suits(const cgw_shard *shard, size_t pool_size)
{
    return shard->pool_size >= pool_size ||
           shard->pool_size == shard->shards->classes[CGW_SHARD_CLASSES - 1].pool_size;
}

/* A daemon costs descriptors, so when few are left the full shards grow in turn, and new ones are larger. */
static cgw_shard *pick_in_class(cgw_shards *shards, cgw_shard_class *size_class)
{
    if (!cgw_list_is_empty(&size_class->open))
        return CGW_OWNER(size_class->open.next, cgw_shard, in_class);
    if (shards->worker->fast_path)
        return new_shard(shards, size_class, UINT_MAX);
    bool is_short = cgw_descriptors_are_over(50);
    cgw_shard *grown =
        cgw_list_is_empty(&size_class->full) ? NULL : CGW_OWNER(size_class->full.next, cgw_shard, in_class);
    if (is_short && grown && grown->count < CROWDED_SHARD_SIZE)
        return grown;
    cgw_shard *made = new_shard(shards, size_class, is_short ? CROWDED_SHARD_SIZE : SHARD_SIZE);
    return made ? made : grown;
}

cgw_shard *cgw_shards_pick(cgw_shards *shards, size_t pool_size)
{
    const cgw_shard_class *largest = &shards->classes[CGW_SHARD_CLASSES - 1];
    cgw_shard *found = NULL;
    for (cgw_shard_class *each = shards->classes; each <= largest && !found; each++)
        if (each->pool_size >= pool_size || each == largest)
            found = pick_in_class(shards, each);
    return found;
}

bool cgw_shard_add(cgw_shard *shard, struct cgw_connection *connection, int fd)
{
    if (++shard->count >= shard->capacity)
        refile(shard);
    cgw_shard_wake(shard);
    return cgw_mhd_add(shard->daemon, fd, connection);
}

void cgw_shard_note_closed(cgw_shard *shard)
{
    if (shard->count-- == shard->capacity)
        refile(shard);
}

void cgw_shard_wake(cgw_shard *shard)
{
    if (!cgw_list_is_linked(&shard->in_due))
        cgw_list_append(&shard->shards->due, &shard->in_due);
}

void cgw_shard_free_if_spare(cgw_shard *shard)
{
    if (shard->count == 0 &&
        (!shard->size_class || shard->size_class->open.next != shard->size_class->open.prev))
        free_shard(shard);
}
