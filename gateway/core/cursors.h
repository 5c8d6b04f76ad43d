/* cursors.h: a list of cursors, joined by commas. A pattern or a stream can span several routes, so a
 * client's position is one cursor for each. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "ipc/cursor.h"

typedef enum { CGW_KEEP_EARLIEST, CGW_KEEP_LATEST } cgw_cursor_choice;

/* Returns the route's part of `cursors`, which may be any bytes, or absent text. */
cgw_text cgw_cursors_find(cgw_text cursors, uint32_t route, cgw_cursor *out);
/* The name in the route's second cursor, which says where the subscription began; or 0. */
uint64_t cgw_cursors_opening_name(cgw_text cursors, uint32_t route);
/* Adds a cursor, or chooses between it and the one that its route has there. */
void cgw_cursors_add(cgw_buf *cursors, const cgw_cursor *cursor, cgw_cursor_choice keep);
