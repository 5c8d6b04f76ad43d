/* A binary heap. Entries repeat their timer's deadline, so that sifting does not have to read the timers. */
#include "base/timer.h"

#include "base/alloc.h"

enum { FIRST_CAPACITY = 16 };

typedef struct cgw_timer_entry {
    int64_t due_ms;
    cgw_timer *timer;
} entry;

static void place(cgw_timers *timers, uint32_t at, entry placed)
{
    timers->heap[at] = placed;
    placed.timer->slot = at + 1;
}

/* Fills the hole at `at` with `moving`, wherever above or below that it belongs. */
static void sift(cgw_timers *timers, uint32_t at, entry moving)
{
    const entry *heap = timers->heap;
    for (; at > 0 && heap[(at - 1) / 2].due_ms > moving.due_ms; at = (at - 1) / 2)
        place(timers, at, heap[(at - 1) / 2]);
    for (uint32_t child = 2 * at + 1; child < timers->count; at = child, child = 2 * at + 1) {
        child += child + 1 < timers->count && heap[child + 1].due_ms < heap[child].due_ms;
        if (heap[child].due_ms >= moving.due_ms)
            break;
        place(timers, at, heap[child]);
    }
    place(timers, at, moving);
}

static void set_capacity(cgw_timers *timers, uint32_t capacity)
{
    timers->heap = cgw_resize(timers->heap, capacity, sizeof(entry));
    timers->capacity = capacity;
}

void cgw_timer_set(cgw_timers *timers, cgw_timer *timer, int64_t due_ms)
{
    if (!timer->slot) {
        if (timers->count == timers->capacity)
            set_capacity(timers, timers->capacity ? timers->capacity * 2 : FIRST_CAPACITY);
        timer->slot = ++timers->count;
    }
    timer->due_ms = due_ms;
    sift(timers, timer->slot - 1, (entry){due_ms, timer});
}

void cgw_timer_hasten(cgw_timers *timers, cgw_timer *timer, int64_t due_ms)
{
    if (!timer->slot || due_ms < timer->due_ms)
        cgw_timer_set(timers, timer, due_ms);
}

void cgw_timer_cancel(cgw_timers *timers, cgw_timer *timer)
{
    if (!timer->slot)
        return;
    uint32_t at = timer->slot - 1;
    timer->slot = 0;
    if (at < --timers->count)
        sift(timers, at, timers->heap[timers->count]);
    if (timers->capacity > FIRST_CAPACITY && timers->count < timers->capacity / 8)
        set_capacity(timers, timers->capacity / 2);
}

int64_t cgw_timers_next(const cgw_timers *timers)
{
    return timers->count ? timers->heap[0].due_ms : CGW_NEVER;
}

void cgw_timers_run(cgw_timers *timers, int64_t now_ms)
{
    while (timers->count && timers->heap[0].due_ms <= now_ms) {
        cgw_timer *timer = timers->heap[0].timer;
        cgw_timer_cancel(timers, timer);
        timer->fire(timer);
    }
}

void cgw_timers_free(cgw_timers *timers)
{
    free(timers->heap);
    *timers = (cgw_timers){0};
}
