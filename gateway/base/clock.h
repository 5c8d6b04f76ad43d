/* clock.h: the time. Event loops read it, and pass it to the session and routing logic as an argument, so
 * that tests can choose it. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t us, ms; /* monotonic */
    int64_t wall_ms;
} cgw_now;

cgw_now cgw_clock_now(void);
/* Monotonic. */
int64_t cgw_clock_us(void);
int64_t cgw_clock_ms(void);
/* Since 1970. */
int64_t cgw_clock_wall_ms(void);
