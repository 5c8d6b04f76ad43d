#include "router/history_turns.h"

enum { SLICES_MAX = 16 };

static void take_turns(cgw_timer *timer)
{
    cgw_history_turns *turns = CGW_OWNER(timer, cgw_history_turns, timer);
    for (int slices = 0; slices < SLICES_MAX && !cgw_list_is_empty(&turns->busy); slices++) {
        cgw_history *history = CGW_OWNER(cgw_list_shift(&turns->busy), cgw_history, turn);
        if (cgw_ring_work(history, turns->router->now.wall_ms, &(cgw_cursor){0}))
            cgw_list_append(&turns->busy, &history->turn);
        else if (history->closed)
            cgw_history_close(history);
    }
    if (!cgw_list_is_empty(&turns->busy))
        cgw_router_after(turns->router, timer, 1);
}

cgw_history_turns *cgw_history_turns_new(cgw_router *router)
{
    cgw_history_turns *turns = CGW_NEW(cgw_history_turns);
    *turns = (cgw_history_turns){.router = router, .timer.fire = take_turns};
    cgw_list_init(&turns->busy);
    return turns;
}

void cgw_history_turns_add(cgw_history_turns *turns, cgw_history *history)
{
    if (cgw_list_is_linked(&history->turn) || !cgw_ring_has_work(history))
        return;
    if (cgw_list_is_empty(&turns->busy))
        cgw_router_after(turns->router, &turns->timer, 0);
    cgw_list_append(&turns->busy, &history->turn);
}

void cgw_history_turns_close(cgw_history_turns *turns, cgw_history *history)
{
    cgw_ring_retire(history);
    cgw_history_turns_add(turns, history);
    if (!cgw_list_is_linked(&history->turn))
        cgw_history_close(history);
}

void cgw_history_turns_free(cgw_history_turns *turns)
{
    cgw_timer_cancel(&turns->router->timers, &turns->timer);
    CGW_LIST_EACH (cgw_history, history, &turns->busy, turn)
        cgw_history_close(history);
    free(turns);
}
