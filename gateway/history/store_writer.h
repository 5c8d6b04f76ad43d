/* store_writer.h: the work of the store's thread: it takes jobs, commits them in groups and answers reads. */
#pragma once

#include "history/job.h"
#include "history/reads.h"
#include "history/table.h"

/* A durable history. The first two fields are shared with the router's thread; the rest are the store
 * thread's. */
typedef struct {
    cgw_history history;
    struct cgw_store *store;
    cgw_list link;
    cgw_table table;
    cgw_reads reads;
    enum {
        CGW_DURABLE_HISTORY_LOADING,
        CGW_DURABLE_HISTORY_OPEN,
        CGW_DURABLE_HISTORY_RETIRED, /* a newer history has taken over its channel */
    } state;
    bool faulted; /* and the router was told */
    bool writing; /* it is part of the transaction under way */
} cgw_durable_history;

typedef struct {
    cgw_database db;
    cgw_list histories;
    cgw_list busy; /* the histories that may have long work; whose turn is next comes first */
    bool due;      /* something calls for a commit */
    bool stalled;  /* the last commit failed, so the next waits for a tick */
} cgw_store_writer;

/* Takes the job. Its writes wait for cgw_store_writer_work, so that many share one sync. */
void cgw_store_writer_take(cgw_store_writer *writer, cgw_job *job);
/* Commits, then gives the histories a slice each, in turn, for a few milliseconds. True if work is left. */
bool cgw_store_writer_work(cgw_store_writer *writer);
