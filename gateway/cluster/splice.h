/* splice.h: joins what a peer's history has to what a route's own link has brought since it attached, with
 * nothing left out and nothing twice. docs/fleet.md has the reasoning. It has no I/O and no clock. Times are
 * since 1970, by this gateway's clock unless they are a page's. Router thread only. */
#pragma once

#include "history/trail.h"
#include "ipc/message.h"

typedef struct cgw_splice cgw_splice;

/* What the route's own history holds. */
typedef struct {
    enum {
        CGW_SPLICE_FIRST,  /* nothing, and no client has had a cursor of it */
        CGW_SPLICE_BRIDGE, /* all up to `last`, so the peer may prove that no gap is left */
        CGW_SPLICE_BEYOND, /* all up to `last`, and a gap that is recorded already */
    } kind;
    cgw_cursor last;
    const cgw_trail *recent; /* the names of the last messages; it need last only for cgw_splice_new */
    int64_t attached_ms;
    bool is_on_other_broker; /* than the cluster topic, so a peer may answer while its link is dead */
} cgw_splice_start;

/* A part of the peer's history, in its sequences and by its clock. */
typedef struct {
    cgw_message **messages;
    size_t count;
    uint64_t after;
    bool recovered;         /* it follows the position that was asked for, with nothing missing */
    uint64_t seen;          /* otherwise: this gateway may have had the messages up to here */
    uint64_t gap_sequence;  /* the peer's latest gap is after this message */
    int64_t whole_since_ms; /* from `after` or that gap on, it has all that came since */
    int64_t read_ms;
} cgw_peer_page;

/* What to do to the route's history, in order. */
typedef struct {
    enum {
        CGW_STEP_GAP,
        CGW_STEP_BRIDGED, /* instead: nothing is missing after all */
        CGW_STEP_FILLED,  /* append `message`, which is the peer's */
        CGW_STEP_VOUCH,   /* since the gap, it has all that came after `time_ms` */
        CGW_STEP_HELD,    /* append `message`, which was held with `tag` */
    } kind;
    cgw_message *message; /* for the caller to unref */
    cgw_mark mark;
    int64_t time_ms;
    void *tag;
} cgw_splice_step;

cgw_splice *cgw_splice_new(const cgw_splice_start *start);
void cgw_splice_free(cgw_splice *self);

/* Takes a message of the route's own link, whose cursor has its time and mark. It may come at any stage.
 * False if that was too much to hold: then it is time for the steps. */
bool cgw_splice_hold(cgw_splice *self, cgw_message *message, void *tag);
/* Takes references to the messages. False if there are too many. */
bool cgw_splice_add_page(cgw_splice *self, const cgw_peer_page *page, int64_t now_ms);
/* Call it when the last page has reached the end of the peer's history. True: no more pages are needed. */
bool cgw_splice_try_to_join(cgw_splice *self);
/* Once joined: the peer's latest values are wanted up to this sequence of its history, or with 0 not at all.
 */
uint64_t cgw_splice_wants_latest(const cgw_splice *self);
bool cgw_splice_add_latest(cgw_splice *self, const cgw_peer_page *page);
/* Forgets the pages, in order to try another peer. */
void cgw_splice_start_over(cgw_splice *self);

/* False after the last one. Unless it has joined, they are only a gap and what was held. */
bool cgw_splice_next(cgw_splice *self, cgw_splice_step *out);
