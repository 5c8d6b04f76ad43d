/* job.h: one call of history.h or store.h, as a value. A history in memory carries it out at once, and a
 * durable one queues it for the store's thread. Private to history/. */
#pragma once

#include <semaphore.h>

#include "base/list.h"
#include "ipc/checkpoint.h"
#include "ipc/ipc.h"

typedef struct cgw_history cgw_history;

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
    CGW_JOB_BACKDATE_GAP,
    CGW_JOB_READ,
    CGW_JOB_CANCEL_READ,
    CGW_JOB_TICK,
    CGW_JOB_FORGET, /* this and the next have no history */
    CGW_JOB_MARK_STORED_GAP,
} cgw_job_kind;

typedef struct {
    cgw_list link;
    cgw_job_kind kind;
    cgw_history *history;
    int64_t now_ms;
    union {
        cgw_history_limits limits;
        struct {
            cgw_message *message; /* a reference, or NULL */
            cgw_checkpoint checkpoint;
        } append;
        char *channel_template;
        struct {
            cgw_read_ticket ticket;
            cgw_router_request *read; /* NULL to cancel */
        };
        int64_t monotonic_ms;
        cgw_forgetting *forgetting;
    };
} cgw_job;

/* The first member of each kind of history. */
struct cgw_history {
    void (*take)(cgw_job job);
    cgw_ipc *ipc;
    uint64_t route_id;
    atomic_bool closed; /* its route is gone; the router would take its event for its successor's */
    cgw_list turn;      /* among the histories that have long work, on the thread that does it */
};
