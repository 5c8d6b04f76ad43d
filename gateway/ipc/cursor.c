/* ROUTE.EPOCH.SEQUENCE.TIME, each in hex. */
#include "ipc/cursor.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/random.h"

uint32_t cgw_cursor_route(const char *channel_template)
{
    return (uint32_t)cgw_hash_stable(0, cgw_text_of(channel_template));
}

uint64_t cgw_cursor_next_epoch(uint64_t epoch)
{
    return epoch >> 32 << 32 | (uint32_t)cgw_random();
}

bool cgw_cursor_same_history(const cgw_cursor *a, const cgw_cursor *b)
{
    return a->epoch >> 32 == b->epoch >> 32;
}

void cgw_cursor_write(const cgw_cursor *cursor, char out[CGW_CURSOR_MAX + 1])
{
    snprintf(out, CGW_CURSOR_MAX + 1, "%" PRIx32 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64, cursor->route,
             cursor->epoch, cursor->sequence, (uint64_t)cursor->time_ms);
}

bool cgw_cursor_read(cgw_text text, cgw_cursor *out)
{
    enum { ROUTE, EPOCH, SEQUENCE, TIME, FIELDS };
    static const char hex[] = "0123456789abcdef";
    uint64_t fields[FIELDS] = {0};
    size_t field = ROUTE;
    size_t digits = 0;
    for (size_t at = 0; at < text.len; at++) {
        const char *digit = memchr(hex, text.at[at], 16);
        if (digit && digits < 16) {
            fields[field] = fields[field] << 4 | (uint64_t)(digit - hex);
            digits++;
        } else if (text.at[at] == '.' && digits && field < TIME) {
            field++;
            digits = 0;
        } else {
            return false;
        }
    }
    if (field < TIME || !digits || fields[ROUTE] > UINT32_MAX || fields[SEQUENCE] > INT64_MAX ||
        fields[TIME] > INT64_MAX)
        return false;
    *out = (cgw_cursor){(uint32_t)fields[ROUTE], fields[EPOCH], fields[SEQUENCE], (int64_t)fields[TIME]};
    return true;
}
