#include "base/clock.h"

#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t cgw_clock_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t cgw_clock_ms(void)
{
    return cgw_clock_us() / 1000;
}

int64_t cgw_clock_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

cgw_now cgw_clock_now(void)
{
    int64_t us = cgw_clock_us();
    return (cgw_now){us, us / 1000, cgw_clock_wall_ms()};
}
