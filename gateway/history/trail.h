/* trail.h: the name and time of each of a route's recent messages, in order. The router makes marks from one,
 * and a history looks other gateways' marks up in another. One thread. A zeroed one is empty. */
#pragma once

#include "ipc/cursor.h"

/* Two messages that one gateway receives further apart than this reach every gateway in that order. */
enum { CGW_REORDER_MS = 2000 };

typedef struct {
    uint64_t name;
    int64_t time_ms;
    uint32_t total; /* of the names so far */
} cgw_trail_entry;

typedef struct {
    cgw_trail_entry *entries;
    size_t oldest, capacity;
    uint64_t first, end; /* it has the sequences from `first` up to, but without, `end` */
    uint64_t unnamed;    /* the last one without a name, or 0 */
} cgw_trail;

/* A sequence that does not follow the last one starts the trail anew. */
void cgw_trail_add(cgw_trail *trail, uint64_t sequence, uint64_t name, int64_t time_ms);
void cgw_trail_drop_before(cgw_trail *trail, uint64_t sequence);
/* Leaves the trail empty and usable. */
void cgw_trail_clear(cgw_trail *trail);

static inline bool cgw_trail_has(const cgw_trail *trail, uint64_t sequence)
{
    return sequence >= trail->first && sequence < trail->end;
}

/* For a sequence that it has. */
static inline const cgw_trail_entry *cgw_trail_at(const cgw_trail *trail, uint64_t sequence)
{
    return &trail->entries[trail->oldest + (sequence - trail->first)];
}

/* The first sequence that came at `time_ms` or later, or `end`. */
uint64_t cgw_trail_since(const cgw_trail *trail, int64_t time_ms);
/* Whether the run of `mark`, in any order, ends at `sequence`, which the trail has. */
bool cgw_trail_has_run(const cgw_trail *trail, uint64_t sequence, const cgw_mark *mark);
/* Adds the message at `cursor`, fills in the run of its mark, and drops what later runs do not need. */
void cgw_trail_mark(cgw_trail *trail, cgw_cursor *cursor);
