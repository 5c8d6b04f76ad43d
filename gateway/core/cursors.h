/* cursors.h: a list of cursors, joined by commas. A pattern or a stream can span several routes, so a
 * client's position is one cursor for each. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "ipc/cursor.h"

typedef enum { CGW_KEEP_EARLIEST, CGW_KEEP_LATEST } cgw_cursor_choice;

/* Returns the route's part of `cursors`, which may be any bytes, or absent text. */
cgw_text cgw_cursors_find(cgw_text cursors, uint32_t route, cgw_cursor *out);
/* The mark of the route's second cursor, which says where the subscription began; or a zeroed one. */
cgw_mark cgw_cursors_opening(cgw_text cursors, uint32_t route);
/* Adds a cursor, or chooses between it and the one that its route has there. */
void cgw_cursors_add(cgw_buf *cursors, const cgw_cursor *cursor, cgw_cursor_choice keep);
/* Clears CGW_MARK_OWES_LATEST in each of `cursors`, which cgw_cursors_add has made. */
void cgw_cursors_owe_nothing(cgw_buf *cursors);
