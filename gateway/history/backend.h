/* backend.h: what history.h asks of each kind of history. The contracts are those in history.h. */
#pragma once

#include "history/history.h"

typedef struct {
    void (*close)(cgw_history *history);
    void (*set_limits)(cgw_history *history, const cgw_history_limits *limits);
    void (*append)(cgw_history *history, cgw_message *message, const cgw_checkpoint *checkpoint);
    void (*mark_gap)(cgw_history *history, int64_t now_ms);
    void (*read)(cgw_history *history, cgw_event *read, int64_t now_ms);
    void (*tick)(cgw_history *history, int64_t now_ms);
} cgw_history_backend;

struct cgw_history {
    const cgw_history_backend *backend;
    cgw_ipc *ipc;
    uint64_t route_id;
};

cgw_history *cgw_ring_open(cgw_ipc *ipc, const cgw_route *route);
cgw_history *cgw_store_open_history(cgw_store *store, cgw_ipc *ipc, const cgw_route *route);
