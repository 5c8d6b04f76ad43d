#include "history/history.h"

cgw_history *cgw_history_open(cgw_ipc *ipc, cgw_store *store, const cgw_route *route)
{
    if (route->persistence == CGW_PERSIST_DURABLE)
        return cgw_store_open_history(store, ipc, route);
    return cgw_ring_open(ipc, route);
}

void cgw_history_close(cgw_history *history)
{
    if (history)
        history->take((cgw_job){.kind = CGW_JOB_CLOSE, history});
}

void cgw_history_set_limits(cgw_history *history, const cgw_history_limits *limits)
{
    history->take((cgw_job){.kind = CGW_JOB_SET_LIMITS, history, .limits = *limits});
}

void cgw_history_append(cgw_history *history, cgw_message *message, const cgw_checkpoint *checkpoint)
{
    history->take((cgw_job){
        .kind = CGW_JOB_APPEND, history, .append = {message ? cgw_message_ref(message) : NULL, *checkpoint}});
}

void cgw_history_mark_gap(cgw_history *history, int64_t now_ms)
{
    history->take((cgw_job){.kind = CGW_JOB_MARK_GAP, history, now_ms});
}

void cgw_history_backdate_gap(cgw_history *history, int64_t time_ms)
{
    history->take((cgw_job){.kind = CGW_JOB_BACKDATE_GAP, history, time_ms});
}

void cgw_history_read(cgw_history *history, cgw_router_request *read, int64_t now_ms)
{
    history->take(
        (cgw_job){.kind = CGW_JOB_READ, history, now_ms, .ticket = cgw_read_ticket_of(read), .read = read});
}

void cgw_history_cancel_read(cgw_history *history, cgw_read_ticket ticket)
{
    history->take((cgw_job){.kind = CGW_JOB_CANCEL_READ, history, .ticket = ticket});
}

void cgw_history_tick(cgw_history *history, int64_t now_ms, int64_t monotonic_ms)
{
    history->take((cgw_job){.kind = CGW_JOB_TICK, history, now_ms, .monotonic_ms = monotonic_ms});
}
