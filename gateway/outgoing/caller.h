/* caller.h: outgoing calls to addresses that others have named. Each waits for its turn among a bounded
 * number, and its owner approves each URL just before it is called, after a redirect too. One thread uses a
 * caller. */
#pragma once

#include "base/list.h"
#include "outgoing/call.h"

/* Each lane but the first has at most a quarter of the calls, so peers that hang cannot take them all. */
typedef enum {
    CGW_LANE_PROMPT,   /* to a peer that has just answered promptly */
    CGW_LANE_SLOW,     /* to one that has not */
    CGW_LANE_UNPROVEN, /* to one that a client has named, and that may never have heard of us */
    CGW_LANE_FEEDS,    /* to the feeds that routes name, and their hubs */
    CGW_LANE_COUNT
} cgw_lane;

typedef struct {
    CURLM *multi;
    int64_t most; /* calls at a time */
    int64_t running[CGW_LANE_COUNT];
    cgw_list waiting[CGW_LANE_COUNT];
    unsigned next_lane;
} cgw_caller;

/* Lives inside its owner, who zeroes it and sets the first six members. */
typedef struct cgw_queued_call {
    /* `url` is in normal form: see config/url_prefix.h. It runs just before each hop, and may still change
     * `request`. */
    bool (*allows)(struct cgw_queued_call *call, const char *url);
    /* As for a cgw_call: `call.body`, `call.failure` and cgw_call_header tell the rest. It must end the call,
     * and may then add it again. It runs only from cgw_caller_run. */
    void (*done)(struct cgw_queued_call *call, long status);
    cgw_lane lane;
    /* How many to follow. A 303 turns a POST into a GET, and any other repeats the request. */
    unsigned redirects;
    cgw_call_request request; /* all that it points to is lent until the end; the time-out is for each hop */
    const char *suffix; /* NULL, or the owner's own part of a query. It follows the URL, which may have the
                           greatest length. */

    char *url;        /* the one called last */
    bool was_refused; /* it failed because that URL is malformed or not allowed */
    cgw_call call;
    cgw_caller *caller; /* NULL when idle */
    cgw_list link;
    unsigned hops;
    bool has_turn, drops_body;
} cgw_queued_call;

void cgw_caller_init(cgw_caller *caller, CURLM *multi, int64_t most);
void cgw_caller_set_most(cgw_caller *caller, int64_t most);
/* Each owner bounds how many calls it adds. */
void cgw_caller_add(cgw_caller *caller, cgw_queued_call *call);
/* Leaves `call` idle, whether it is idle, waiting, running or finished. */
void cgw_queued_call_end(cgw_queued_call *call);
/* Moves the calls along without waiting, reports those that have finished, and starts those that have room.
 */
void cgw_caller_run(cgw_caller *caller);
