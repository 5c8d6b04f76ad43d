/* cursor.h: a position in one route's history. Clients hold it as an opaque string. */
#pragma once

#include <stdint.h>

#include "base/text.h"

typedef struct {
    uint32_t route;    /* from the channel template, so every gateway agrees on it */
    uint64_t epoch;    /* random, and new whenever a history is opened; see cgw_cursor_next_epoch */
    uint64_t sequence; /* from 1, without holes; 0 stands before the first message */
    int64_t time_ms;   /* of receipt, since 1970 */
} cgw_cursor;

enum { CGW_CURSOR_MAX = 64 }; /* bytes, without the NUL: lower-case hex and dots */

uint32_t cgw_cursor_route(const char *channel_template);
/* The epochs of one durable history share their upper half, and its sequences run on from one to the next. */
uint64_t cgw_cursor_next_epoch(uint64_t epoch);
/* Whether their sequences can be compared. The helper's `Position` has the same rule. */
bool cgw_cursor_same_history(const cgw_cursor *a, const cgw_cursor *b);
void cgw_cursor_write(const cgw_cursor *cursor, char out[CGW_CURSOR_MAX + 1]);
/* Takes any bytes. */
bool cgw_cursor_read(cgw_text text, cgw_cursor *out);
