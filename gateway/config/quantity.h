/* quantity.h: reads and prints durations and sizes with their units, such as 1h30m and 64KB. */
#pragma once

#include "base/buf.h"

/* "250ms", "1.5 s", "1h30m", "2 Days" or "0". */
bool cgw_duration_parse(const char *text, int64_t *ms);
/* Each appends the number in the largest unit that divides it. */
void cgw_duration_print(cgw_buf *out, int64_t ms);
void cgw_size_print(cgw_buf *out, int64_t bytes);
