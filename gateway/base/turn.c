#include "base/turn.h"

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/stats.h"

enum { LOOPS_MAX = CGW_WORKERS_MAX + 8, PERIOD_MS = 30000 };

/* Only its own thread writes a loop's counters. */
typedef struct {
    _Alignas(64) cgw_counter since_ms; /* when this turn began, or when the next must */
    struct {
        cgw_counter period, lag_ms;
    } longest[2]; /* of an even and an odd period */
    char thread[16];
} loop;

static loop loops[LOOPS_MAX];
static atomic_size_t loop_count;
static _Thread_local loop *own;

static void store(cgw_counter *counter, int64_t value)
{
    atomic_store_explicit(counter, value, memory_order_relaxed);
}

static loop *find_or_add(const char *thread)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    loop *found = loops;
    while (found < loops + loop_count && strcmp(found->thread, thread) != 0)
        found++;
    if (found == loops + loop_count) {
        assert(loop_count < LOOPS_MAX);
        snprintf(found->thread, sizeof found->thread, "%s", thread);
        found->since_ms = INT64_MAX;
        loop_count++;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static void advance(int64_t now_ms, int64_t since_ms)
{
    int64_t lag_ms = now_ms - own->since_ms, period = now_ms / PERIOD_MS;
    store(&own->since_ms, since_ms);
    if (lag_ms > 0 &&
        (own->longest[period % 2].period != period || own->longest[period % 2].lag_ms < lag_ms)) {
        own->longest[period % 2].lag_ms = lag_ms;
        own->longest[period % 2].period = period;
    }
}

void cgw_turn_begin(const char *thread, int64_t now_ms)
{
    if (!own)
        own = find_or_add(thread);
    advance(now_ms, now_ms);
}

void cgw_turn_end(int64_t now_ms, int wait_ms)
{
    if (own)
        advance(now_ms, wait_ms == CGW_TURN_NO_LIMIT ? INT64_MAX : now_ms + wait_ms);
}

cgw_lag cgw_turn_lag(size_t index, int64_t now_ms)
{
    if (index >= loop_count)
        return (cgw_lag){0};
    const loop *each = &loops[index];
    int64_t behind_ms = now_ms - each->since_ms;
    cgw_lag lag = {each->thread, MAX(behind_ms, 0), MAX(behind_ms, 0)};
    for (size_t i = 0; i < 2; i++)
        if (each->longest[i].period >= now_ms / PERIOD_MS - 1)
            lag.longest_ms = MAX(lag.longest_ms, each->longest[i].lag_ms);
    return lag;
}

bool cgw_turn_describe_stuck(int64_t now_ms, cgw_buf *out)
{
    size_t stuck = 0;
    for (size_t i = 0; i < loop_count; i++) {
        cgw_lag lag = cgw_turn_lag(i, now_ms);
        if (lag.current_ms >= CGW_STUCK_MS)
            cgw_buf_printf(out, "%sthe %s thread has been stuck for %d s", stuck++ ? "; " : "", lag.thread,
                           (int)(lag.current_ms / 1000));
    }
    return stuck > 0;
}
