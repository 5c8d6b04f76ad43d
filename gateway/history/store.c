/* store.c: the store's thread, and the queue by which durable histories reach it. Link credit bounds the
 * appends in the queue, and subscriptions the reads. */
#include "history/store.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/turn.h"
#include "history/folder.h"
#include "history/store_writer.h"

struct cgw_store {
    int folder;
    char instance[CGW_INSTANCE_MAX + 1];
    cgw_store_writer writer;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t wake;
    cgw_list jobs;
    cgw_map reads; /* those among `jobs`, by ticket */
    bool stopping;
};

static void enqueue(cgw_store *store, cgw_job *job)
{
    if (cgw_list_is_empty(&store->jobs))
        pthread_cond_signal(&store->wake);
    cgw_list_append(&store->jobs, &job->link);
    if (job->kind == CGW_JOB_READ)
        cgw_map_put(&store->reads, CGW_KEY(job->ticket), job);
}

/* A read that is cancelled in the queue leaves it, so the bound holds even while the disk hangs. */
static void submit(cgw_store *store, cgw_job job)
{
    pthread_mutex_lock(&store->lock);
    cgw_job *cancelled =
        job.kind == CGW_JOB_CANCEL_READ ? cgw_map_remove(&store->reads, CGW_KEY(job.ticket)) : NULL;
    if (cancelled) {
        cgw_list_remove(&cancelled->link);
        cgw_event_free(&cancelled->read->head);
        free(cancelled);
    } else {
        enqueue(store, memcpy(CGW_NEW(cgw_job), &job, sizeof job));
    }
    pthread_mutex_unlock(&store->lock);
}

/* Moves every job to `batch`. False if it is time to stop after them. */
static bool collect(cgw_store *store, bool wait, cgw_list *batch)
{
    pthread_mutex_lock(&store->lock);
    if (wait && !store->stopping && cgw_list_is_empty(&store->jobs)) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += CGW_TURN_WAIT_MS / 1000;
        pthread_cond_clockwait(&store->wake, &store->lock, CLOCK_MONOTONIC, &due);
    }
    cgw_list_init(batch);
    while (!cgw_list_is_empty(&store->jobs))
        cgw_list_append(batch, cgw_list_shift(&store->jobs));
    cgw_map_free(&store->reads);
    bool stopping = store->stopping;
    pthread_mutex_unlock(&store->lock);
    return !stopping;
}

static void *run(void *argument)
{
    cgw_store *store = argument;
    pthread_setname_np(pthread_self(), "cgw-store");
    cgw_turn_begin("store", cgw_clock_ms());
    for (bool running = true, busy = false; running; busy = cgw_store_writer_work(&store->writer)) {
        cgw_list batch;
        cgw_turn_end(cgw_clock_ms(), CGW_TURN_WAIT_MS);
        running = collect(store, !busy, &batch);
        cgw_turn_begin("store", cgw_clock_ms());
        while (!cgw_list_is_empty(&batch))
            cgw_store_writer_take(&store->writer, CGW_OWNER(cgw_list_shift(&batch), cgw_job, link));
    }
    cgw_turn_end(cgw_clock_ms(), CGW_TURN_NO_LIMIT);
    return NULL;
}

static bool start(cgw_store *store, cgw_error *err)
{
    errno = pthread_create(&store->thread, NULL, run, store);
    store->started = errno == 0;
    return store->started || cgw_fail(err, "cannot start the store's thread: %m");
}

cgw_store *cgw_store_open(const char *data_dir, cgw_error *err)
{
    (void)signal(SIGXFSZ, SIG_IGN); /* a limit on file size is a full disk, and no reason to die */
    cgw_store *store = CGW_NEW(cgw_store);
    *store = (cgw_store){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    cgw_list_init(&store->jobs);
    cgw_list_init(&store->writer.histories);
    cgw_list_init(&store->writer.busy);

    store->folder = cgw_folder_lock(data_dir, err);
    if (store->folder >= 0 && cgw_database_open(&store->writer.db, data_dir, store->folder, err) &&
        cgw_folder_instance(data_dir, store->folder, store->instance, err) && start(store, err))
        return store;
    cgw_store_close(store);
    return NULL;
}

void cgw_store_close(cgw_store *store)
{
    if (!store)
        return;
    if (store->started) {
        pthread_mutex_lock(&store->lock);
        store->stopping = true;
        pthread_cond_signal(&store->wake);
        pthread_mutex_unlock(&store->lock);
        pthread_join(store->thread, NULL);
    }
    cgw_database_close(&store->writer.db);
    if (store->folder >= 0)
        close(store->folder);
    free(store);
}

const char *cgw_store_instance(const cgw_store *store)
{
    return store->instance;
}

bool cgw_store_forget(cgw_store *store, const char *channel_template, cgw_error *err)
{
    cgw_forgetting forgetting = {.channel_template = channel_template, .err = err};
    sem_init(&forgetting.done, 0, 0);
    submit(store, (cgw_job){.kind = CGW_JOB_FORGET, .forgetting = &forgetting});
    TEMP_FAILURE_RETRY(sem_wait(&forgetting.done));
    sem_destroy(&forgetting.done);
    return forgetting.ok;
}

void cgw_store_mark_gap(cgw_store *store, const char *channel_template)
{
    submit(store,
           (cgw_job){.kind = CGW_JOB_MARK_STORED_GAP, .channel_template = cgw_strdup(channel_template)});
}

static void take_job(cgw_job job)
{
    cgw_durable_history *durable = (cgw_durable_history *)job.history;
    if (job.kind == CGW_JOB_CLOSE)
        job.history->closed = true;
    submit(durable->store, job);
}

cgw_history *cgw_store_open_history(cgw_store *store, cgw_ipc *ipc, const cgw_route *route)
{
    cgw_durable_history *durable = CGW_NEW(cgw_durable_history);
    durable->history = (cgw_history){take_job, ipc, route->id};
    durable->store = store;
    cgw_table_init(&durable->table, &store->writer.db, route, cgw_clock_now());
    cgw_reads_init(&durable->reads, ipc);
    take_job((cgw_job){.kind = CGW_JOB_OPEN, &durable->history});
    return &durable->history;
}
