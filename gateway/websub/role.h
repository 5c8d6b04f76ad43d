/* role.h: what runs on the WebSub thread: the gateway as a hub, and as a subscriber. Each role is a row of
 * the table in thread.c. */
#pragma once

#include "base/clock.h"
#include "base/timer.h"
#include "ipc/ipc.h"
#include "outgoing/caller.h"

/* What the thread gives its roles. It keeps `config` and `now` current, and runs the timers and the calls. */
typedef struct {
    cgw_ipc *ipc;
    cgw_config *config;
    cgw_now now;
    cgw_timers timers;
    cgw_caller caller;
} cgw_websub_loop;

typedef struct {
    /* On the main thread, before this one and the workers begin. Returns its state, or NULL and fills `err`.
     */
    void *(*start)(cgw_websub_loop *loop, cgw_error *err);
    cgw_event_type event_type;
    /* Takes an event of that type from the mailbox `websub`. */
    void (*read)(void *state, cgw_event *event);
    /* The loop has a new configuration; `before` lasts until this returns. May be NULL. */
    void (*reconfigure)(void *state, const cgw_config *before);
    /* On the main thread, after this one has ended. Ends its calls and timers, and frees the state. */
    void (*stop)(void *state);
} cgw_websub_role;

/* A request with `websub.ca` and `websub.timeout`. It borrows from `config`, so keep a reference to that. */
static inline cgw_call_request cgw_websub_request(const cgw_config *config, const char *url)
{
    return (cgw_call_request){url, .ca = config->websub.ca, .is_frequent = true,
                              .timeout_ms = config->websub.timeout_ms};
}
