/* session_manager.h: one worker's Bayeux server: its sessions, their subscriptions and their queues. It knows
 * no socket and reads no clock. All calls come from the worker's own thread.
 *
 * A connection (a carrier) and the hub exchange four things: request, output, written and closed. An HTTP
 * request gets exactly one output, unless it closes first; a stream or a socket gets any number. */
#pragma once

#include "base/clock.h"
#include "post/post.h"

typedef struct cgw_hub cgw_hub;

typedef struct cgw_hub_host {
    /* Lends an output, whose contents the host may take. True if it is written already; otherwise a stream or
     * socket gets no more deliveries until cgw_hub_written. Must not call the hub. */
    bool (*output)(struct cgw_hub_host *host, cgw_carrier_id carrier, void *nearby, cgw_output *output);
    /* The host keeps it current. */
    cgw_now now;
} cgw_hub_host;

/* Holds `config`. */
cgw_hub *cgw_hub_new(cgw_hub_host *host, cgw_post *post, unsigned worker, cgw_config *config);
/* Once every carrier has closed. Ends the sessions that are left. Accepts NULL. */
void cgw_hub_free(cgw_hub *hub);

/* The request is borrowed. Its output may come before this returns. */
void cgw_hub_request(cgw_hub *hub, const cgw_request *request);
void cgw_hub_written(cgw_hub *hub, cgw_carrier_id carrier);
void cgw_hub_closed(cgw_hub *hub, cgw_carrier_id carrier);
/* Borrows any letter to a worker, but for STOP, ADOPT and OUTPUT. */
void cgw_hub_read(cgw_hub *hub, cgw_letter *letter);

/* Fires the timers, and then writes what the calls so far have queued: so a burst shares its responses. */
void cgw_hub_flush(cgw_hub *hub);
/* When the next flush is due, on the monotonic clock, or CGW_NEVER. */
int64_t cgw_hub_due_ms(const cgw_hub *hub);
/* Whether a drain has released every session and answered every request. */
bool cgw_hub_is_drained(const cgw_hub *hub);
