/* turn.h: how far behind each thread's event loop is, for /healthz and /metrics. A loop marks where each of
 * its turns begins and ends. Its lag is how long a turn takes, or how late one begins. */
#pragma once

#include "base/buf.h"

enum {
    CGW_TURN_WAIT_MS = 1000, /* a loop that wakes this often is also found if it is stuck in its wait */
    CGW_TURN_NO_LIMIT = -1,
    CGW_STUCK_MS = 10000,
};

/* The calling thread has stopped waiting. Its first call gives it its name, of up to 15 bytes. */
void cgw_turn_begin(const char *thread, int64_t now_ms);
/* It now waits for at most `wait_ms`. With CGW_TURN_NO_LIMIT it may wait for ever, or end. */
void cgw_turn_end(int64_t now_ms, int wait_ms);

typedef struct {
    const char *thread;
    int64_t current_ms;
    int64_t longest_ms; /* of the last 30 to 60 seconds, and at least `current_ms` */
} cgw_lag;

/* Any thread. The lag of each loop that has begun a turn, by `index` from 0. `thread` is NULL past the last.
 */
cgw_lag cgw_turn_lag(size_t index, int64_t now_ms);
/* Any thread. Whether a loop is CGW_STUCK_MS behind. Adds a sentence that names each such thread to `out`. */
bool cgw_turn_describe_stuck(int64_t now_ms, cgw_buf *out);
