/* signals.h: the thread that takes SIGTERM and SIGINT. It does nothing else, so they work whatever is stuck.
 * The first starts the drain, and the second cuts it short. Each sets a deadline, at which a process that has
 * not stopped exits as it is. The main thread calls these functions, and takes SIGHUP itself. */
#pragma once

#include "ipc/ipc.h"

typedef struct cgw_signals cgw_signals;

/* Before any thread starts, so that each inherits the mask. */
void cgw_signals_block(void);
/* Borrows `ipc`, to tell the workers of the drain. On failure returns NULL and fills `err`. */
cgw_signals *cgw_signals_start(cgw_ipc *ipc, int64_t drain_ms, cgw_error *err);
/* After a reload. A drain that has begun keeps its window. */
void cgw_signals_set_drain(cgw_signals *signals, int64_t drain_ms);
/* Waits for at most `wait_ms`. True if SIGHUP came, or a signal to stop. */
bool cgw_signals_wait(int wait_ms);
/* When the drain must end, by cgw_clock_ms. CGW_NEVER until it has begun. */
int64_t cgw_signals_drain_ends_ms(const cgw_signals *signals);
/* Once the parts have stopped. Accepts NULL. */
void cgw_signals_stop(cgw_signals *signals);
