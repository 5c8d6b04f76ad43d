#include "core/cursors.h"

cgw_text cgw_cursors_find(cgw_text cursors, uint32_t route, cgw_cursor *out)
{
    for (size_t at = 0, len = 0; at < cursors.len; at += len + 1) {
        const char *comma = memchr(cursors.at + at, ',', cursors.len - at);
        len = comma ? (size_t)(comma - cursors.at) - at : cursors.len - at;
        cgw_text part = {cursors.at + at, len};
        if (cgw_cursor_read(part, out) && out->route == route)
            return part;
    }
    return CGW_NO_TEXT;
}

uint64_t cgw_cursors_opening_name(cgw_text cursors, uint32_t route)
{
    cgw_cursor cursor;
    cgw_text first = cgw_cursors_find(cursors, route, &cursor);
    if (!first.at)
        return 0;
    cgw_text rest = {first.at + first.len, cursors.len - (size_t)(first.at - cursors.at) - first.len};
    return cgw_cursors_find(rest, route, &cursor).at ? cursor.mark.name : 0;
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
