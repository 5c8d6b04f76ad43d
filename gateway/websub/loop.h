/* loop.h: what the WebSub thread gives its parts. It keeps `config` and `now` current, and runs the timers
 * and the calls. */
#pragma once

#include "base/clock.h"
#include "base/timer.h"
#include "config/config.h"
#include "ipc/ipc.h"
#include "outgoing/caller.h"

typedef struct {
    cgw_ipc *ipc;
    cgw_config *config;
    cgw_now now;
    cgw_timers timers;
    cgw_caller caller;
} cgw_websub_loop;

/* A request with `websub.ca` and `websub.timeout`. It borrows from `config`, so keep a reference to that. */
static inline cgw_call_request cgw_websub_request(const cgw_config *config, const char *url)
{
    return (cgw_call_request){url, .ca = config->websub.ca, .is_frequent = true,
                              .timeout_ms = config->websub.timeout_ms};
}
