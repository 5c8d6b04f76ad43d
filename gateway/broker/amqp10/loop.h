/* loop.h: what all connections of one pool share: the proactor, the time, timers and scratch space. */
#pragma once

#include <proton/message.h>
#include <proton/proactor.h>

#include "base/timer.h"
#include "broker/amqp10/decode.h"

typedef struct {
    pn_proactor_t *proactor;
    cgw_timers timers;
    cgw_moment now;
    size_t message_size;
    bool quiet;
    /* Scratch space, for one message at a time. */
    cgw_decoder decoder;
    cgw_buf received;
    pn_message_t *message;
    pn_rwbytes_t encoded;
} cgw_loop;

static inline int64_t cgw_loop_now_ms(const cgw_loop *loop)
{
    return loop->now.us / 1000;
}

static inline void cgw_loop_after(cgw_loop *loop, cgw_timer *timer, int64_t delay_ms)
{
    cgw_timer_set(&loop->timers, timer, cgw_loop_now_ms(loop) + delay_ms);
}

/* Spaces out the attempts at something that keeps failing. A zeroed one is fresh. */
typedef struct {
    int64_t ceiling_ms;
    int64_t worked_since_ms; /* 0 while it does not work */
} cgw_backoff;

/* How long to wait after a failure. It doubles up to a cap, with jitter so that gateways do not all come at
 * once, and starts afresh only after a while of working, so that flapping is slowed too. */
int64_t cgw_backoff_next(cgw_backoff *backoff, int64_t now_ms);
