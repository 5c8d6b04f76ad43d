#include "core/cursors.h"

/* The part at `*at`, which moves past it and its comma. */
static cgw_text next_part(cgw_text cursors, size_t *at)
{
    const char *start = cursors.at + *at;
    const char *comma = memchr(start, ',', cursors.len - *at);
    size_t len = comma ? (size_t)(comma - start) : cursors.len - *at;
    *at += len + 1;
    return (cgw_text){start, len};
}

cgw_text cgw_cursors_find(cgw_text cursors, uint32_t route, cgw_cursor *out)
{
    for (size_t at = 0; at < cursors.len;) {
        cgw_text part = next_part(cursors, &at);
        if (cgw_cursor_read(part, out) && out->route == route)
            return part;
    }
    return CGW_NO_TEXT;
}

cgw_mark cgw_cursors_opening(cgw_text cursors, uint32_t route)
{
    cgw_cursor cursor;
    cgw_text first = cgw_cursors_find(cursors, route, &cursor);
    if (!first.at)
        return (cgw_mark){0};
    cgw_text rest = {first.at + first.len, cursors.len - (size_t)(first.at - cursors.at) - first.len};
    return cgw_cursors_find(rest, route, &cursor).at ? cursor.mark : (cgw_mark){0};
}

void cgw_cursors_add(cgw_buf *cursors, const cgw_cursor *cursor, cgw_cursor_choice keep)
{
    cgw_cursor known;
    cgw_text part = cgw_cursors_find(cgw_buf_text(cursors), cursor->route, &known);
    if (part.at && cgw_cursor_same_history(&known, cursor) &&
        (keep == CGW_KEEP_LATEST ? known.sequence >= cursor->sequence : known.sequence <= cursor->sequence))
        return;
    if (!part.at && cursors->len)
        cgw_buf_putc(cursors, ',');
    size_t at = part.at ? (size_t)(part.at - cursors->at) : cursors->len;

    char text[CGW_CURSOR_MAX + 1];
    cgw_cursor_write(cursor, text);
    cgw_text written = cgw_text_of(text);
    cgw_buf_room(cursors, written.len);
    memmove(cursors->at + at + written.len, cursors->at + at + part.len, cursors->len - at - part.len);
    memcpy(cursors->at + at, written.at, written.len);
    cursors->len = cursors->len - part.len + written.len;
}

void cgw_cursors_owe_nothing(cgw_buf *cursors)
{
    cgw_buf old = *cursors;
    *cursors = (cgw_buf){0};
    for (size_t at = 0; at < old.len;) {
        cgw_text part = next_part(cgw_buf_text(&old), &at);
        cgw_cursor cursor;
        if (!cgw_cursor_read(part, &cursor))
            continue;
        cursor.mark.flags &= ~CGW_MARK_OWES_LATEST;
        cgw_cursors_add(cursors, &cursor, CGW_KEEP_LATEST);
    }
    cgw_buf_free(&old);
}
