#include "history/export.h"

#include <sys/param.h>

#include "base/hash.h"

enum { EXPORT_BYTES_MAX = 16 << 20, STAND_INS_MAX = 64, QUIET_MS = 10000 };

uint64_t cgw_export_start(const cgw_retention *retention)
{
    uint64_t count = retention->last.sequence + 1 - retention->first;
    if (retention->bytes > EXPORT_BYTES_MAX)
        count = count * EXPORT_BYTES_MAX / (uint64_t)retention->bytes;
    return retention->last.sequence - count;
}

/* The clients of a quiet route hold the cursor of a message that may have aged out, and the trail still knows
 * its name. So the page starts with stand-ins for the last such messages: expired ones with only a name. */
static void add_stand_ins(const cgw_retention *retention, cgw_page *page)
{
    const cgw_trail *trail = &retention->trail;
    if (page->after <= retention->gap.sequence || !cgw_trail_has(trail, page->after) ||
        cgw_trail_at(trail, page->after)->time_ms > retention->now_ms - QUIET_MS)
        return;
    size_t count = MIN(page->after - MAX(trail->first - 1, retention->gap.sequence), STAND_INS_MAX);
    page->messages = cgw_resize(page->messages, page->count + count, sizeof(cgw_message *));
    memmove(page->messages + count, page->messages, page->count * sizeof(cgw_message *));
    page->count += count;
    for (size_t i = 0; i < count; i++) {
        cgw_cursor cursor = {.sequence = page->after - count + 1 + i};
        cursor.time_ms = cgw_trail_at(trail, cursor.sequence)->time_ms;
        cursor.mark.name = cgw_trail_at(trail, cursor.sequence)->name;
        cursor.mark.flags = retention->last.mark.flags;
        page->messages[i] = cgw_message_new(
            &(cgw_draft){CGW_NOTICE_CHANNEL, CGW_TEXT("null"), .cursor = &cursor, .expires_ms = 1});
    }
}

void cgw_export_complete(cgw_retention *retention, cgw_read_from from, uint64_t upto, cgw_page *page)
{
    if (from != CGW_FROM_LATEST && page->after + page->count < page->through)
        return; /* the store is damaged */
    if (from == CGW_FROM_OLDEST)
        add_stand_ins(retention, page);
    uint64_t first = page->count ? page->messages[0]->sequence : page->after + 1;
    int64_t first_ms = page->count ? page->messages[0]->time_ms : retention->last.time_ms;
    bool reaches_gap = retention->gap.time_ms && first <= retention->gap.sequence + 1;
    page->for_peer.upto = upto;
    page->for_peer.gap_sequence = retention->gap.sequence;
    page->for_peer.whole_since_ms = reaches_gap ? retention->gap.time_ms : first_ms;
    page->for_peer.continuity = cgw_hash_stable(retention->last.epoch, CGW_KEY(retention->gap)) | 1;
}
