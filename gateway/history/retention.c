#include "history/retention.h"

#include <assert.h>

#include "base/alloc.h"
#include "base/random.h"

void cgw_ledger_init(cgw_ledger *ledger, const cgw_ledger_medium *medium, const cgw_route *route,
                     int64_t now_ms)
{
    *ledger = (cgw_ledger){
        .medium = medium,
        .limits = route->history,
        .by_recipient = route->recipient != NULL,
        .last = {.route = cgw_cursor_route(route->channel), .epoch = cgw_random() | 1, .time_ms = now_ms},
        .first = 1,
    };
}

void cgw_ledger_free(cgw_ledger *ledger)
{
    cgw_epochs_clear(&ledger->epochs);
    ledger->latest.on_drop = NULL;
    cgw_latest_clear(&ledger->latest);
}

void cgw_ledger_add(cgw_ledger *ledger, cgw_message *message)
{
    assert(message->sequence == ledger->last.sequence + 1);
    ledger->last.sequence = message->sequence;
    ledger->last.time_ms = message->time_ms;
    ledger->bytes += (int64_t)message->size;
    if (ledger->limits.latest)
        cgw_latest_put(&ledger->latest, message);
}

static bool is_overfull(const cgw_ledger *ledger)
{
    int64_t count = (int64_t)(ledger->last.sequence + 1 - ledger->first);
    return count > ledger->limits.messages || ledger->bytes > ledger->limits.size;
}

static bool is_too_old(const cgw_ledger *ledger, const cgw_message *message, int64_t now_ms)
{
    return now_ms && ledger->limits.age_ms && now_ms - message->time_ms > ledger->limits.age_ms;
}

void cgw_ledger_trim(cgw_ledger *ledger, int64_t now_ms)
{
    for (; ledger->first <= ledger->last.sequence; ledger->first++) {
        const cgw_message *oldest = ledger->medium->peek(ledger, ledger->first);
        if (!is_overfull(ledger) && !(oldest && is_too_old(ledger, oldest, now_ms)))
            return;
        ledger->bytes -= oldest ? (int64_t)oldest->size : 0;
    }
    ledger->bytes = 0; /* even if some could not be measured */
}

void cgw_ledger_gather_latest(cgw_ledger *ledger)
{
    for (uint64_t sequence = ledger->first; sequence <= ledger->last.sequence; sequence++) {
        cgw_message *message = ledger->medium->load(ledger, sequence);
        if (message)
            cgw_latest_put(&ledger->latest, message);
        cgw_message_release(message);
    }
}

void cgw_ledger_set_limits(cgw_ledger *ledger, const cgw_history_limits *limits)
{
    if (!limits->latest)
        cgw_latest_clear(&ledger->latest);
    else if (!ledger->limits.latest)
        cgw_ledger_gather_latest(ledger);
    ledger->limits = *limits;
    cgw_ledger_trim(ledger, 0);
}

void cgw_ledger_mark_gap(cgw_ledger *ledger, const cgw_cursor *last, int64_t now_ms)
{
    /* A clock that was set back must not make an earlier cursor look later than the gap. */
    if (now_ms < last->time_ms)
        now_ms = last->time_ms;
    if (now_ms > ledger->gap.time_ms)
        ledger->gap.time_ms = now_ms;
    ledger->gap.sequence = last->sequence;
    cgw_epochs_mark_gap(&ledger->epochs);
}

bool cgw_ledger_knows(const cgw_ledger *ledger, const cgw_cursor *cursor)
{
    if (cursor->route != ledger->last.route)
        return false;
    if (cursor->epoch == ledger->last.epoch)
        return cursor->sequence <= ledger->last.sequence;
    return cgw_epochs_find(&ledger->epochs, cursor) != NULL;
}

bool cgw_ledger_has_gap_after(const cgw_ledger *ledger, const cgw_cursor *cursor)
{
    /* The clock may have been set back between two epochs, so their times prove nothing. */
    const cgw_epoch *earlier = cgw_epochs_find(&ledger->epochs, cursor);
    if (earlier && earlier->before_gap)
        return true;
    return cursor->sequence <= ledger->gap.sequence && cursor->time_ms <= ledger->gap.time_ms;
}

void cgw_ledger_report(const cgw_ledger *ledger, cgw_post *post, uint64_t route_id, const char *fault)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_STORED, route_id);
    letter->stored.position = ledger->last;
    letter->stored.checkpoint = ledger->checkpoint;
    letter->stored.fault = cgw_strdup(fault);
    cgw_mailbox_post(post->router, letter);
}
