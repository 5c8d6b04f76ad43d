/* store_writer.h: the work of the store's thread: it takes jobs, commits them in groups and answers reads. */
#pragma once

#include <semaphore.h>

#include "base/list.h"
#include "history/backend.h"
#include "history/table.h"

/* A durable history. The first three fields are shared with the router's thread; the rest are the writer's.
 */
typedef struct {
    cgw_history history;
    cgw_store *store;
    atomic_bool closed; /* from then on the router would take a STORED for its successor's */
    cgw_list link;
    cgw_table table;
    enum {
        CGW_DURABLE_HISTORY_UNREAD,
        CGW_DURABLE_HISTORY_OPEN,
        CGW_DURABLE_HISTORY_RETIRED, /* a newer history has taken over its channel */
    } state;
    bool faulted; /* and the router was told */
    bool writing; /* it is part of the transaction under way */
} cgw_durable_history;

/* The asker waits on `done`. */
typedef struct {
    const char *channel_template;
    cgw_error *err;
    bool ok;
    sem_t done;
} cgw_forgetting;

typedef enum {
    CGW_JOB_OPEN,
    CGW_JOB_CLOSE,
    CGW_JOB_SET_LIMITS,
    CGW_JOB_APPEND,
    CGW_JOB_MARK_GAP,
    CGW_JOB_READ,
    CGW_JOB_TICK,
    CGW_JOB_FORGET, /* this and the next have no history */
    CGW_JOB_MARK_STORED_GAP,
} cgw_job_kind;

typedef struct {
    cgw_list link;
    cgw_job_kind kind;
    cgw_durable_history *durable;
    int64_t now_ms;
    union {
        cgw_history_limits limits;
        struct {
            cgw_message *message; /* or NULL */
            cgw_checkpoint checkpoint;
        } append;
        char *channel_template;
        cgw_event *read;
        cgw_forgetting *forgetting;
    };
} cgw_job;

typedef struct {
    cgw_database db;
    cgw_list histories;
    cgw_list reads; /* jobs that wait their turn */
    bool due;       /* something calls for a commit */
    bool stalled;   /* the last commit failed, so the next waits for a tick */
} cgw_store_writer;

/* Takes the job. Its writes wait for cgw_store_writer_work, so that many share one sync. */
void cgw_store_writer_take(cgw_store_writer *writer, cgw_job *job);
/* Commits, then answers reads for a few milliseconds. True if some are left. */
bool cgw_store_writer_work(cgw_store_writer *writer);
