/* trim.h: gives freed memory back to the system after a large fall in use. By itself malloc returns only the
 * top of a heap. Main thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is ready. */
typedef struct {
    int64_t peak_bytes, last_bytes; /* since the last trim, and at the last call */
    int64_t high_ms;                /* when use was last near its peak */
} cgw_trim;

/* Call it regularly, with an estimate of the bytes in use. Returns whether it has trimmed. */
bool cgw_trim_if_fallen(cgw_trim *trim, int64_t used_bytes, int64_t now_ms);
