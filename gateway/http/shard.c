#include "http/shard.h"

#include <assert.h>
#include <limits.h>

#include "http/endpoint.h"
#include "http/listener.h"
#include "http/placement.h"

enum { SHARD_SIZE = 32, CLASS_COUNT = 4, SMALLEST_POOL = 4 << 10, RUNS_A_TURN = 16 };

typedef struct cgw_shard_class {
    size_t pool_size;
    cgw_list open, full;
} shard_class;

struct cgw_shards {
    cgw_worker *worker;
    shard_class classes[CLASS_COUNT];
    cgw_list retired, due;
};

/* The library gives paths as C strings, which an escaped NUL would cut short. No name or JSON has 0xFF. */
static size_t unescape(void *unused, struct MHD_Connection *mhd, char *text)
{
    (void)unused;
    (void)mhd;
    size_t len = MHD_http_unescape(text);
    for (char *nul = text; (nul = memchr(nul, '\0', len - (size_t)(nul - text)));)
        *nul = (char)0xFF;
    return len;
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
        flags |= MHD_USE_TLS;
    else
        tls[0].option = MHD_OPTION_END;
    return MHD_start_daemon(flags, 0, NULL, NULL, cgw_endpoint_handle, NULL, MHD_OPTION_CONNECTION_LIMIT,
                            (unsigned)INT_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT, shard->pool_size,
                            MHD_OPTION_NOTIFY_CONNECTION, cgw_connection_on_change, shard,
                            MHD_OPTION_NOTIFY_COMPLETED, cgw_connection_on_completed, NULL,
                            MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL, MHD_OPTION_SIGPIPE_HANDLED_BY_APP,
                            1, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
}

static cgw_shard *new_shard(cgw_shards *shards, shard_class *size_class)
{
    cgw_shard *shard = CGW_NEW(cgw_shard);
    *shard = (cgw_shard){.shards = shards, .pool_size = size_class->pool_size, .size_class = size_class};
    cgw_list_init(&shard->answered);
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
    cgw_list_remove(&shard->in_due);
    free(shard->members);
    free(shard);
}

cgw_shards *cgw_shards_new(cgw_worker *worker, cgw_error *err)
{
    cgw_shards *shards = CGW_NEW(cgw_shards);
    shards->worker = worker;
    cgw_list_init(&shards->retired);
    cgw_list_init(&shards->due);
    /* The library keeps cookies twice, and the rest is room for a header or cookie in every 100 bytes. */
    size_t largest = (size_t)worker->config->limits.header_size * 11 / 4;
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

bool cgw_shard_suits(const cgw_shard *shard, size_t pool_size)
{
    return shard->pool_size >= pool_size ||
           shard->pool_size == shard->shards->classes[CLASS_COUNT - 1].pool_size;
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
    if (added) {
        shard->members = cgw_resize(shard->members, shard->count + 1, sizeof(struct MHD_Connection *));
        shard->members[shard->count++] = connection->mhd;
    }
    if (shard->count >= SHARD_SIZE)
        refile(shard);
    cgw_shard_wake(shard);
    return added;
}

void cgw_shard_note_closed(cgw_shard *shard, const struct MHD_Connection *member)
{
    unsigned at = 0;
    while (shard->members[at] != member)
        at++;
    shard->members[at] = shard->members[shard->count - 1];
    if (shard->count-- == SHARD_SIZE)
        refile(shard);
}

void cgw_shard_wake(cgw_shard *shard)
{
    if (!cgw_list_is_linked(&shard->in_due))
        cgw_list_append(&shard->shards->due, &shard->in_due);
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

/* The library's walk would wait for memory at each link of its list in turn. The links come first in a
 * connection. */
static void prefetch_members(const cgw_shard *shard)
{
    for (unsigned i = 0; i < shard->count; i++)
        __builtin_prefetch((void *const *)shard->members[i] + 3);
}

static void run_shard(cgw_shard *shard)
{
    bool wanted = true;
    prefetch_members(shard);
    for (int runs = 0; wanted && runs < RUNS_A_TURN; runs++) {
        MHD_run(shard->daemon);
        for (cgw_list *link; (link = cgw_list_shift(&shard->answered));)
            cgw_placement_park(CGW_OWNER(link, cgw_connection, in_answered));
        wanted = wants_to_run(shard);
    }
    if (is_spare(shard))
        free_shard(shard);
    else if (wanted)
        cgw_shard_wake(shard);
}

void cgw_shards_run(cgw_shards *shards)
{
    /* Those that are woken meanwhile join the list behind this mark, and wait for the next call. */
    cgw_list mark;
    cgw_list_append(&shards->due, &mark);
    for (cgw_list *link; (link = cgw_list_shift(&shards->due)) != &mark;)
        run_shard(CGW_OWNER(link, cgw_shard, in_due));
}
