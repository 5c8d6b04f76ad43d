/* cursors.h: a list of cursors, joined by commas. A pattern or a stream can span several routes, so a
 * client's position is one cursor for each. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "ipc/cursor.h"

/* `cursors` may be any bytes. */
bool cgw_cursors_find(cgw_text cursors, uint32_t route, cgw_cursor *out);
/* Each adds a cursor, or chooses between it and the one that its route has there. */
void cgw_cursors_keep_earliest(cgw_buf *cursors, const cgw_cursor *cursor);
void cgw_cursors_keep_latest(cgw_buf *cursors, const cgw_cursor *cursor);
