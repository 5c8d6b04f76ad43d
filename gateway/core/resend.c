#include "core/resend.h"

#include <string.h>

#include "base/alloc.h"

enum { FIRST_CAPACITY = 4 };

static bool is_recent(const cgw_sent *sent, int64_t now_ms)
{
    return sent->digest && now_ms - sent->sent_ms < CGW_RESEND_MS;
}

cgw_sent *cgw_resends_find(const cgw_resends *resends, uint64_t digest, int64_t now_ms)
{
    for (uint32_t back = 1; back <= resends->capacity; back++) {
        cgw_sent *sent = &resends->ring[(resends->next - back) & (resends->capacity - 1)];
        if (sent->digest == digest && is_recent(sent, now_ms))
            return sent;
    }
    return NULL;
}

/* The oldest entries move to the end, so that the new room comes next. */
static void grow(cgw_resends *resends)
{
    uint32_t capacity = resends->capacity ? resends->capacity * 2 : FIRST_CAPACITY;
    uint32_t added = capacity - resends->capacity;
    cgw_sent *ring = cgw_resize(resends->ring, capacity, sizeof *ring);
    memmove(ring + resends->next + added, ring + resends->next,
            (resends->capacity - resends->next) * sizeof *ring);
    memset(ring + resends->next, 0, added * sizeof *ring);
    resends->ring = ring;
    resends->capacity = capacity;
}

void cgw_resends_add(cgw_resends *resends, cgw_sent sent)
{
    if (!resends->capacity ||
        (resends->capacity < CGW_RESEND_COUNT && is_recent(&resends->ring[resends->next], sent.sent_ms)))
        grow(resends);
    resends->ring[resends->next] = sent;
    resends->next = (resends->next + 1) & (resends->capacity - 1);
}

void cgw_resends_free(cgw_resends *resends)
{
    free(resends->ring);
    *resends = (cgw_resends){0};
}
