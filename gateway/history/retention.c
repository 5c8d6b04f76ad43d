#include "history/retention.h"

#include <assert.h>

#include "base/random.h"

enum { TRAIL_TRIM_EVERY = 64 }; /* messages */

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
    cgw_trail_clear(&retention->trail);
    retention->latest.on_drop = NULL;
    cgw_latest_clear(&retention->latest);
}

static const cgw_message *peek_latest(cgw_retention *retention, uint64_t sequence)
{
    return cgw_latest_after(&retention->latest, sequence - 1);
}

static cgw_message *load_latest(cgw_retention *retention, uint64_t sequence)
{
    return cgw_message_ref(cgw_latest_after(&retention->latest, sequence - 1));
}

static bool seek_latest(cgw_retention *retention, const char *recipient, const char *channel, uint64_t from,
                        bool backward, uint64_t *found)
{
    const cgw_message *message = cgw_index_seek(&retention->latest.index, recipient, channel, from, backward);
    *found = message ? message->sequence : 0;
    return true;
}

static bool latest_channel_after(cgw_retention *retention, const char *recipient, const char *name,
                                 const char **found)
{
    *found = cgw_index_channel_after(&retention->latest.index, recipient, name);
    return true;
}

const cgw_retention_medium cgw_latest_medium = {peek_latest, load_latest, seek_latest, latest_channel_after,
                                                .is_sparse = true};

bool cgw_retention_is_gathering(const cgw_retention *retention)
{
    return retention->limits.latest && retention->gathered < retention->last.sequence;
}

/* Returns the work that it took. */
static int64_t gather_next(cgw_retention *retention)
{
    cgw_message *message = retention->medium->load(retention, ++retention->gathered);
    if (!message)
        return 1;
    int64_t work = cgw_work_of(message->size);
    cgw_latest_put(&retention->latest, message);
    cgw_message_unref(message);
    return work;
}

/* Keeps the run of the last cursor that can still be recovered, with some to spare. */
static void trim_trail(cgw_retention *retention)
{
    cgw_trail *trail = &retention->trail;
    uint64_t gone = retention->first - 1;
    if (!cgw_trail_has(trail, gone))
        return;
    int64_t since_ms = cgw_trail_at(trail, gone)->time_ms - 2LL * CGW_REORDER_MS;
    cgw_trail_drop_before(trail, cgw_trail_since(trail, since_ms) - 1);
    if (gone > CGW_RUN_MAX)
        cgw_trail_drop_before(trail, gone - CGW_RUN_MAX);
}

void cgw_retention_add(cgw_retention *retention, cgw_message *message)
{
    enum { LEAST_SIZE = 64 }; /* of a message with a cursor */
    assert(message->sequence == retention->last.sequence + 1);
    for (int i = 0; i < 2 && cgw_retention_is_gathering(retention); i++) /* so that it gains on any flow */
        gather_next(retention);
    if (retention->limits.latest && !cgw_retention_is_gathering(retention)) {
        cgw_latest_put(&retention->latest, message);
        retention->gathered++;
    }
    retention->last.sequence = message->sequence;
    retention->last.time_ms = message->time_ms;
    retention->last.mark = message->mark;
    retention->bytes += (int64_t)message->size;
    if (message->sequence % TRAIL_TRIM_EVERY == 0)
        trim_trail(retention);
    cgw_trail_add(&retention->trail, message->sequence, message->mark.name, message->time_ms);
    cgw_retention_trim(retention, &(int64_t){2 + (int64_t)message->size / LEAST_SIZE});
}

static bool is_overfull(const cgw_retention *retention)
{
    int64_t count = (int64_t)(retention->last.sequence + 1 - retention->first);
    return count > retention->limits.messages || retention->bytes > retention->limits.size;
}

/* By either clock. The monotonic one stands still while the machine sleeps, and the wall clock may have been
 * ahead when the message came, or before: a cursor's time never goes back. */
static bool is_too_old(cgw_retention *retention)
{
    int64_t age_ms = retention->limits.age_ms;
    if (!age_ms || !retention->now_ms)
        return false;
    if (retention->oldest.sequence != retention->first) {
        const cgw_message *oldest = retention->medium->peek(retention, retention->first);
        if (!oldest) /* a missing one must not keep the later ones from ageing */
            return retention->first <= retention->last_missing;
        retention->oldest.sequence = retention->first;
        retention->oldest.time_ms = oldest->time_ms;
        retention->oldest.received_ms = retention->medium->received_ms(retention, retention->first);
    }
    int64_t monotonic_ms = retention->now_ms - retention->wall_lead_ms;
    return retention->now_ms - retention->oldest.time_ms > age_ms ||
           (retention->has_ticked && monotonic_ms - retention->oldest.received_ms > age_ms);
}

static bool must_trim(cgw_retention *retention)
{
    return retention->first <= retention->last.sequence && (is_overfull(retention) || is_too_old(retention));
}

bool cgw_retention_trim(cgw_retention *retention, int64_t *work)
{
    while (must_trim(retention)) {
        if (*work <= 0)
            return false;
        if (retention->limits.latest && retention->gathered < retention->first)
            *work -= gather_next(retention);
        const cgw_message *oldest = retention->medium->peek(retention, retention->first++);
        retention->bytes -= oldest ? (int64_t)oldest->size : 0;
        if (retention->first > retention->last.sequence)
            retention->bytes = 0; /* even if some could not be measured */
        --*work;
    }
    return true;
}

bool cgw_retention_is_behind(cgw_retention *retention)
{
    return must_trim(retention) || cgw_retention_is_gathering(retention);
}

void cgw_retention_work(cgw_retention *retention)
{
    int64_t work = CGW_SLICE;
    cgw_retention_trim(retention, &work);
    while (work > 0 && cgw_retention_is_gathering(retention))
        work -= gather_next(retention);
}

void cgw_retention_set_limits(cgw_retention *retention, const cgw_history_limits *limits)
{
    if (limits->latest != retention->limits.latest) {
        cgw_latest_clear(&retention->latest);
        retention->gathered = retention->first - 1;
    }
    retention->limits = *limits;
}

void cgw_retention_set_clocks(cgw_retention *retention, int64_t wall_ms, int64_t monotonic_ms)
{
    retention->now_ms = wall_ms;
    retention->wall_lead_ms = wall_ms - monotonic_ms;
    retention->has_ticked = true;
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
