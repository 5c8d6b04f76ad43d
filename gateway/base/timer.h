/* timer.h: timers, each embedded in its owner, and the heap that orders them. One thread uses a heap, and
 * passes in the time. Zeroed values are idle. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CGW_NEVER INT64_MAX

typedef struct cgw_timer {
    void (*fire)(struct cgw_timer *timer);
    int64_t due_ms;
    uint32_t slot; /* one more than its place in the heap; 0 when idle */
} cgw_timer;

typedef struct {
    struct cgw_timer_entry *heap;
    uint32_t count, capacity;
} cgw_timers;

/* Starts or moves a timer. */
void cgw_timer_set(cgw_timers *timers, cgw_timer *timer, int64_t due_ms);
/* The same, but leaves a timer that is due sooner: cheap for a deadline that keeps moving away. */
void cgw_timer_hasten(cgw_timers *timers, cgw_timer *timer, int64_t due_ms);
/* Does nothing to an idle timer. */
void cgw_timer_cancel(cgw_timers *timers, cgw_timer *timer);
/* The earliest deadline, or CGW_NEVER. */
int64_t cgw_timers_next(const cgw_timers *timers);
/* Fires each timer that is due. A timer is idle when it fires, so it may be set again or freed. */
void cgw_timers_run(cgw_timers *timers, int64_t now_ms);
void cgw_timers_free(cgw_timers *timers);
