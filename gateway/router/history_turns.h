/* history_turns.h: the long work of all histories in memory. They take turns, a slice each, and the router
 * goes back to its links after a few slices. Router thread only. Private to router/. */
#pragma once

#include "history/history.h"
#include "router/route_state.h"

typedef struct cgw_history_turns {
    cgw_router *router;
    cgw_list busy;
    cgw_timer timer;
} cgw_history_turns;

cgw_history_turns *cgw_history_turns_new(cgw_router *router);
/* The history may have work to do. */
void cgw_history_turns_add(cgw_history_turns *turns, cgw_history *history);
/* Takes the history, and closes it once its turns have emptied it. */
void cgw_history_turns_close(cgw_history_turns *turns, cgw_history *history);
/* Once every history has been given to cgw_history_turns_close. */
void cgw_history_turns_free(cgw_history_turns *turns);
