#include "history/history.h"

#include "history/backend.h"

cgw_history *cgw_history_open(cgw_ipc *ipc, cgw_store *store, const cgw_route *route)
{
    if (route->persistence == CGW_PERSIST_DURABLE)
        return cgw_store_open_history(store, ipc, route);
    return cgw_ring_open(ipc, route);
}

void cgw_history_close(cgw_history *history)
{
    if (history)
        history->backend->close(history);
}

void cgw_history_set_limits(cgw_history *history, const cgw_history_limits *limits)
{
    history->backend->set_limits(history, limits);
}

void cgw_history_append(cgw_history *history, cgw_message *message, const cgw_checkpoint *checkpoint)
{
    history->backend->append(history, message, checkpoint);
}

void cgw_history_mark_gap(cgw_history *history, int64_t now_ms)
{
    history->backend->mark_gap(history, now_ms);
}

void cgw_history_read(cgw_history *history, cgw_event *read, int64_t now_ms)
{
    history->backend->read(history, read, now_ms);
}

void cgw_history_tick(cgw_history *history, int64_t now_ms)
{
    history->backend->tick(history, now_ms);
}
