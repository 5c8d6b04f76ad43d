#include "history/retention.h"

#include <assert.h>

#include "base/random.h"

void cgw_retention_init(cgw_retention *retention, const cgw_retention_medium *medium, const cgw_route *route,
                        int64_t now_ms)
{
    *retention = (cgw_retention){
        .medium = medium,
        .limits = route->history,
        .by_recipient = route->recipient != NULL,
        .last = {.route = cgw_cursor_route(route->channel), .epoch = cgw_random() | 1, .time_ms = now_ms},
        .first = 1,
    };
}

void cgw_retention_free(cgw_retention *retention)
{
    cgw_epochs_clear(&retention->epochs);
    retention->latest.on_drop = NULL;
    cgw_latest_clear(&retention->latest);
}

void cgw_retention_add(cgw_retention *retention, cgw_message *message)
{
    assert(message->sequence == retention->last.sequence + 1);
    retention->last.sequence = message->sequence;
    retention->last.time_ms = message->time_ms;
    retention->bytes += (int64_t)message->size;
    if (retention->limits.latest)
        cgw_latest_put(&retention->latest, message);
}

static bool is_overfull(const cgw_retention *retention)
{
    int64_t count = (int64_t)(retention->last.sequence + 1 - retention->first);
    return count > retention->limits.messages || retention->bytes > retention->limits.size;
}

static bool is_too_old(const cgw_retention *retention, const cgw_message *message, int64_t now_ms)
{
    return now_ms && retention->limits.age_ms && now_ms - message->time_ms > retention->limits.age_ms;
}

void cgw_retention_trim(cgw_retention *retention, int64_t now_ms)
{
    for (; retention->first <= retention->last.sequence; retention->first++) {
        const cgw_message *oldest = retention->medium->peek(retention, retention->first);
        if (!is_overfull(retention) && !(oldest && is_too_old(retention, oldest, now_ms)))
            return;
        retention->bytes -= oldest ? (int64_t)oldest->size : 0;
    }
    retention->bytes = 0; /* even if some could not be measured */
}

void cgw_retention_gather_latest(cgw_retention *retention)
{
    for (uint64_t sequence = retention->first; sequence <= retention->last.sequence; sequence++) {
        cgw_message *message = retention->medium->load(retention, sequence);
        if (message)
            cgw_latest_put(&retention->latest, message);
        cgw_message_unref(message);
    }
}

void cgw_retention_set_limits(cgw_retention *retention, const cgw_history_limits *limits)
{
    if (!limits->latest)
        cgw_latest_clear(&retention->latest);
    else if (!retention->limits.latest)
        cgw_retention_gather_latest(retention);
    retention->limits = *limits;
    cgw_retention_trim(retention, 0);
}

void cgw_retention_mark_gap(cgw_retention *retention, const cgw_cursor *last, int64_t now_ms)
{
    /* A clock that was set back must not make an earlier cursor look later than the gap. */
    if (now_ms < last->time_ms)
        now_ms = last->time_ms;
    if (now_ms > retention->gap.time_ms)
        retention->gap.time_ms = now_ms;
    retention->gap.sequence = last->sequence;
    cgw_epochs_mark_gap(&retention->epochs);
}

bool cgw_retention_knows(const cgw_retention *retention, const cgw_cursor *cursor)
{
    if (cursor->route != retention->last.route)
        return false;
    if (cursor->epoch == retention->last.epoch)
        return cursor->sequence <= retention->last.sequence;
    return cgw_epochs_find(&retention->epochs, cursor) != NULL;
}

bool cgw_retention_has_gap_after(const cgw_retention *retention, const cgw_cursor *cursor)
{
    /* The clock may have been set back between two epochs, so their times prove nothing. */
    const cgw_epoch *earlier = cgw_epochs_find(&retention->epochs, cursor);
    if (earlier && earlier->before_gap)
        return true;
    return cursor->sequence <= retention->gap.sequence && cursor->time_ms <= retention->gap.time_ms;
}
