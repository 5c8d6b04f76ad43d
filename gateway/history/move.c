#include "history/move.h"

#include <sys/param.h>

enum { NAMES_PER_WORK = 256 };

/* Goes through the whole trail, as only that shows whether a name is unique. */
static bool look_up(const cgw_trail *trail, cgw_read *read, int64_t *work)
{
    const cgw_mark *mark = &read->cursor.mark;
    cgw_lookup *lookup = &read->lookup;
    uint64_t at = MAX(lookup->next, trail->first);
    for (; *work > 0 && at < trail->end; --*work) {
        for (uint64_t end = MIN(at + NAMES_PER_WORK, trail->end); at < end; at++) {
            uint64_t name = cgw_trail_at(trail, at)->name;
            if (name && name == read->opening.name && !lookup->opening)
                lookup->opening = at;
            if (name != mark->name)
                continue;
            if (lookup->names++ == 0)
                lookup->first_name = at;
            if (cgw_trail_has_run(trail, at, mark) && lookup->runs++ == 0)
                lookup->first_run = at;
        }
    }
    lookup->next = at;
    return at >= trail->end;
}

/* The trail has every message that the broker sent after this time. */
static int64_t whole_since_ms(const cgw_retention *retention)
{
    const cgw_trail *trail = &retention->trail;
    bool is_empty = trail->first == trail->end;
    uint64_t first = is_empty ? retention->last.sequence + 1 : trail->first;
    if (retention->gap.time_ms && first <= retention->gap.sequence + 1)
        return retention->gap.time_ms;
    return is_empty ? retention->last.time_ms : cgw_trail_at(trail, first)->time_ms;
}

static bool was_whole_well_before(const cgw_retention *retention, const cgw_cursor *cursor)
{
    return whole_since_ms(retention) < cursor->time_ms - CGW_CLOCK_SKEW_MS;
}

/* The sequence before the first message that came at `time_ms` or later. */
static uint64_t sequence_before(cgw_retention *retention, int64_t time_ms, int64_t *work)
{
    const cgw_trail *trail = &retention->trail;
    uint64_t since = cgw_trail_since(trail, time_ms);
    uint64_t low = retention->first;
    uint64_t high = retention->last.sequence + 1;
    if (trail->end == high && (since > trail->first || trail->first <= low))
        return since - 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        const cgw_message *message = retention->medium->peek(retention, middle);
        --*work;
        if (message && message->time_ms < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return high - 1;
}

/* What a search found may have left the trail since, or been in the route's earlier history. */
static uint64_t if_named(const cgw_trail *trail, uint64_t sequence, uint64_t name)
{
    return cgw_trail_has(trail, sequence) && cgw_trail_at(trail, sequence)->name == name ? sequence : 0;
}

/* Where this history has the cursor's message, or 0. Without an id, only its run tells it from its like. */
static uint64_t place_of(const cgw_retention *retention, const cgw_read *read)
{
    const cgw_lookup *lookup = &read->lookup;
    bool is_unique = read->cursor.mark.flags & (CGW_MARK_HAS_ID | CGW_MARK_ORDERED);
    uint64_t place = 0;
    if (lookup->runs == 1 || (lookup->runs && is_unique))
        place = lookup->first_run;
    else if (is_unique || lookup->names == 1)
        place = lookup->first_name;
    return if_named(&retention->trail, place, read->cursor.mark.name);
}

/* Whether the other gateway had, up to the message of `mark`, all that is here up to `place`. */
static bool is_same_up_to(const cgw_trail *trail, uint64_t place, const cgw_mark *mark, uint64_t settled)
{
    return place && cgw_trail_has_run(trail, place, mark) &&
           (mark->flags & CGW_MARK_SPANS || place - mark->count <= settled);
}

/* Whether the cursor's message is no later one than that at `place`, which may only be its like: a producer
 * can use an id again. */
static bool is_sure(const cgw_retention *retention, const cgw_cursor *cursor, uint64_t place, bool is_exact)
{
    if (!(cursor->mark.flags & CGW_MARK_HAS_ID))
        return is_exact && was_whole_well_before(retention, cursor);
    return was_whole_well_before(retention, cursor) ||
           cgw_trail_at(&retention->trail, place)->time_ms - CGW_CLOCK_SKEW_MS < cursor->time_ms;
}

static cgw_move from_place(const cgw_retention *retention, const cgw_read *read, uint64_t place)
{
    const cgw_mark *mark = &read->cursor.mark;
    if (mark->flags & CGW_MARK_ORDERED)
        return (cgw_move){place, place > retention->gap.sequence, .overlap.seen = place};

    /* What came before `settled` here came before the cursor's message everywhere. */
    int64_t settled_ms = cgw_trail_at(&retention->trail, place)->time_ms - CGW_REORDER_MS;
    uint64_t settled = MIN(cgw_trail_since(&retention->trail, settled_ms), place) - 1;
    bool is_exact = is_same_up_to(&retention->trail, place, mark, settled);
    bool spans = is_exact && mark->flags & CGW_MARK_SPANS;
    bool is_whole = (spans && place - mark->count >= retention->gap.sequence) ||
                    (settled >= retention->gap.sequence && whole_since_ms(retention) < settled_ms);
    cgw_move move = {is_exact ? place : settled,
                     is_whole && is_sure(retention, &read->cursor, place, is_exact), .overlap.seen = place};
    if (is_exact)
        return move;

    /* What came before the subscription is not owed, but for the last value of a channel. Here, though, a
     * message that is owed may have overtaken the opening's. */
    uint64_t opening = if_named(&retention->trail, read->lookup.opening, read->opening.name);
    opening = opening <= place ? opening : 0;
    bool may_be_overtaken = !is_same_up_to(&retention->trail, opening, &read->opening, settled);
    if (mark->flags & CGW_MARK_OPENING && may_be_overtaken)
        opening = place;
    if (read->is_throttled)
        move.overlap.conflated = read->upto;
    else if (retention->limits.latest)
        move.overlap.conflated = move.recovered ? opening : place;
    else if (!move.recovered || !may_be_overtaken)
        move.after = MAX(move.after, opening);
    return move;
}

/* A subscription that has had no message is owed only what was published after it began. */
static cgw_move from_time(cgw_retention *retention, const cgw_read *read, int64_t *work)
{
    const cgw_cursor *cursor = &read->cursor;
    bool recovered = cursor->mark.flags & CGW_MARK_OPENING && was_whole_well_before(retention, cursor);
    int64_t margin_ms = recovered ? CGW_CLOCK_SKEW_MS : CGW_REPLAY_OVERLAP_MS;
    cgw_move move = {sequence_before(retention, cursor->time_ms - margin_ms, work), recovered};
    move.overlap.seen = sequence_before(retention, MIN(cursor->time_ms, INT64_MAX / 2) + margin_ms, work);
    if (read->is_throttled)
        move.overlap.conflated = read->upto;
    else if (retention->limits.latest && !recovered)
        move.overlap.conflated = move.overlap.seen;
    return move;
}

bool cgw_move_locate(cgw_retention *retention, cgw_read *read, int64_t *work, cgw_move *out)
{
    const cgw_cursor *cursor = &read->cursor;
    if (cursor->mark.name && !look_up(&retention->trail, read, work))
        return false;
    uint64_t place = place_of(retention, read);
    /* Nothing says that a message is on its way, but it may be if it cannot have been missed. */
    bool is_due = cursor->mark.name && !place && !read->lookup.runs &&
                  whole_since_ms(retention) < cursor->time_ms - CGW_REORDER_MS;
    if (read->may_wait && (is_due || place > read->upto)) {
        *out = (cgw_move){.is_early = true};
        return true;
    }
    *out = place ? from_place(retention, read, place) : from_time(retention, read, work);
    if (place && !out->recovered && cursor->mark.flags & CGW_MARK_OPENING) {
        cgw_move by_time = from_time(retention, read, work);
        if (by_time.recovered && by_time.after >= place)
            *out = by_time;
    }
    return true;
}
