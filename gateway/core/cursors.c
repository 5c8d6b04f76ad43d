#include "core/cursors.h"

/* Returns the route's part of `cursors`, or absent text. */
static cgw_text find(cgw_text cursors, uint32_t route, cgw_cursor *out)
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

bool cgw_cursors_find(cgw_text cursors, uint32_t route, cgw_cursor *out)
{
    return find(cursors, route, out).at != NULL;
}

static void keep(cgw_buf *cursors, const cgw_cursor *cursor, bool latest)
{
    cgw_cursor known;
    cgw_text part = find(cgw_buf_text(cursors), cursor->route, &known);
    if (part.at && cgw_cursor_same_history(&known, cursor) &&
        (latest ? known.sequence >= cursor->sequence : known.sequence <= cursor->sequence))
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

void cgw_cursors_keep_earliest(cgw_buf *cursors, const cgw_cursor *cursor)
{
    keep(cursors, cursor, false);
}

void cgw_cursors_keep_latest(cgw_buf *cursors, const cgw_cursor *cursor)
{
    keep(cursors, cursor, true);
}
