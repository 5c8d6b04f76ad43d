#include "history/trail.h"

#include "base/alloc.h"

/* Moves the entries to the front, and leaves as many free as are in use. */
static void make_room(cgw_trail *trail, size_t count)
{
    if (count)
        memmove(trail->entries, trail->entries + trail->oldest, count * sizeof *trail->entries);
    trail->oldest = 0;
    trail->capacity = 2 * count + 16;
    trail->entries = cgw_resize(trail->entries, trail->capacity, sizeof *trail->entries);
}

void cgw_trail_add(cgw_trail *trail, uint64_t sequence, uint64_t name, int64_t time_ms)
{
    if (sequence != trail->end)
        *trail = (cgw_trail){trail->entries, trail->oldest, trail->capacity, sequence, sequence};
    size_t count = trail->end - trail->first;
    uint32_t total = count ? cgw_trail_at(trail, sequence - 1)->total : 0;
    if (trail->oldest + count == trail->capacity)
        make_room(trail, count);
    trail->entries[trail->oldest + count] = (cgw_trail_entry){name, time_ms, total + (uint32_t)name};
    trail->end++;
    if (!name)
        trail->unnamed = sequence;
}

void cgw_trail_drop_before(cgw_trail *trail, uint64_t sequence)
{
    if (sequence > trail->end)
        sequence = trail->end;
    if (sequence <= trail->first)
        return;
    trail->oldest += sequence - trail->first;
    trail->first = sequence;
}

void cgw_trail_clear(cgw_trail *trail)
{
    free(trail->entries);
    *trail = (cgw_trail){0};
}

uint64_t cgw_trail_since(const cgw_trail *trail, int64_t time_ms)
{
    uint64_t low = trail->first;
    uint64_t high = trail->end;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (cgw_trail_at(trail, middle)->time_ms < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t sum_of(const cgw_trail *trail, uint64_t first, uint64_t last)
{
    const cgw_trail_entry *oldest = cgw_trail_at(trail, first);
    return cgw_trail_at(trail, last)->total - oldest->total + (uint32_t)oldest->name;
}

bool cgw_trail_has_run(const cgw_trail *trail, uint64_t sequence, const cgw_mark *mark)
{
    return mark->count && mark->count <= sequence + 1 - trail->first &&
           sum_of(trail, sequence + 1 - mark->count, sequence) == mark->sum;
}

/* The run starts with the newest message that is too old to have been overtaken by this one. */
void cgw_trail_mark(cgw_trail *trail, cgw_cursor *cursor)
{
    cgw_trail_add(trail, cursor->sequence, cursor->mark.name, cursor->time_ms);
    int64_t settled_ms = cursor->time_ms - CGW_REORDER_MS;
    uint64_t first = trail->first;
    while (first < cursor->sequence &&
           (cgw_trail_at(trail, first + 1)->time_ms < settled_ms || trail->end - first > CGW_RUN_MAX))
        first++;
    cgw_trail_drop_before(trail, first);
    if (trail->unnamed >= first) /* a sum would not tell one such message from another */
        return;
    cursor->mark.count = (uint16_t)(trail->end - first);
    cursor->mark.sum = sum_of(trail, first, cursor->sequence);
    if (cgw_trail_at(trail, first)->time_ms < settled_ms || cursor->mark.count == CGW_RUN_MAX)
        cursor->mark.flags |= CGW_MARK_SPANS;
}
