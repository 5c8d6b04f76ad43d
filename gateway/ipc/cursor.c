/* ROUTE.EPOCH.SEQUENCE.TIME, each in hex, and then .NAME.RUN if it has a mark. */
#include "ipc/cursor.h"

#include "base/hash.h"
#include "base/random.h"

enum { ROUTE, EPOCH, SEQUENCE, TIME, NAME, RUN, FIELDS };
enum { RUN_BITS = 52 };

uint64_t cgw_mark_pack(const cgw_mark *mark)
{
    return (uint64_t)mark->count << 37 | (uint64_t)mark->sum << 5 | mark->flags;
}

cgw_mark cgw_mark_unpack(uint64_t name, uint64_t packed)
{
    return (cgw_mark){name, (uint32_t)(packed >> 5), (uint16_t)(packed >> 37), packed & 31};
}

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

/* Not by snprintf, as a plain stream writes a cursor for each event. */
void cgw_cursor_write(const cgw_cursor *cursor, char out[CGW_CURSOR_MAX + 1])
{
    const uint64_t fields[FIELDS] = {cursor->route,     cursor->epoch,
                                     cursor->sequence,  (uint64_t)cursor->time_ms,
                                     cursor->mark.name, cgw_mark_pack(&cursor->mark)};
    size_t count = fields[NAME] || fields[RUN] ? FIELDS : NAME;
    for (size_t i = 0; i < count; i++) {
        for (int shift = (63 - __builtin_clzll(fields[i] | 1)) / 4 * 4; shift >= 0; shift -= 4)
            *out++ = "0123456789abcdef"[fields[i] >> shift & 15];
        *out++ = i + 1 < count ? '.' : '\0';
    }
}

bool cgw_cursor_read(cgw_text text, cgw_cursor *out)
{
    uint64_t fields[FIELDS] = {0};
    size_t field = ROUTE;
    size_t digits = 0;
    for (size_t at = 0; at < text.len; at++) {
        char c = text.at[at];
        if (((c >= '0' && c <= '9') || (c >= 'a' && c <= 'f')) && digits < 16) {
            fields[field] = fields[field] << 4 | (uint64_t)(c <= '9' ? c - '0' : c - 'a' + 10);
            digits++;
        } else if (c == '.' && digits && field < RUN) {
            field++;
            digits = 0;
        } else {
            return false;
        }
    }
    if ((field != TIME && field != RUN) || !digits || fields[ROUTE] > UINT32_MAX ||
        fields[SEQUENCE] > INT64_MAX || fields[TIME] > INT64_MAX || fields[NAME] >> CGW_NAME_BITS ||
        fields[RUN] >> RUN_BITS)
        return false;
    *out = (cgw_cursor){(uint32_t)fields[ROUTE], fields[EPOCH], fields[SEQUENCE], (int64_t)fields[TIME],
                        cgw_mark_unpack(fields[NAME], fields[RUN])};
    return true;
}
