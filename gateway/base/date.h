/* date.h: times as RFC 3339 writes them. Each number is milliseconds since 1970. Pure; any thread. */
#pragma once

#include "base/buf.h"

/* Appends a time in UTC, such as 2030-01-31T17:00:00.000Z. */
void cgw_date_write(cgw_buf *out, int64_t ms);
/* False unless `text` is a date, a time of day and an offset from UTC, and nothing else. */
bool cgw_date_read(const char *text, int64_t *ms);
