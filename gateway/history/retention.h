/* retention.h: which messages a history retains and where it has gaps, apart from how they are kept. One
 * thread; no clock. The ring and the table each embed one, and let go of the messages before `first` in their
 * own time. */
#pragma once

#include "history/epochs.h"
#include "history/latest.h"
#include "ipc/checkpoint.h"
#include "ipc/ipc.h"

typedef struct cgw_retention cgw_retention;

/* Both take a sequence from `first` to `last`, and return NULL if the message cannot be read. */
typedef struct {
    /* Valid until the next call. It may have only its names, times and size. */
    const cgw_message *(*peek)(cgw_retention *retention, uint64_t sequence);
    /* Whole, for the caller to release. */
    cgw_message *(*load)(cgw_retention *retention, uint64_t sequence);
} cgw_retention_medium;

struct cgw_retention {
    const cgw_retention_medium *medium;
    cgw_history_limits limits;
    bool by_recipient; /* a message that names nobody is for nobody */

    cgw_cursor last; /* of the newest message, retained or not */
    uint64_t first;  /* the oldest retained sequence; one past `last` when there is none */
    int64_t bytes;   /* of what is retained */
    struct {
        uint64_t sequence;
        int64_t time_ms;
    } gap;                     /* the newest one, which stands for all before it */
    cgw_epochs epochs;         /* those before `last.epoch` */
    cgw_checkpoint checkpoint; /* as of the last message that was appended, or later */
    cgw_latest latest;
};

/* Starts a new epoch, with nothing in it. */
void cgw_retention_init(cgw_retention *retention, const cgw_retention_medium *medium, const cgw_route *route,
                        int64_t now_ms);
void cgw_retention_free(cgw_retention *retention);

/* Counts in the next message, which the medium can now supply. */
void cgw_retention_add(cgw_retention *retention, cgw_message *message);
/* Moves `first` past what the limits do not allow. A `now_ms` of 0 leaves age out of it. */
void cgw_retention_trim(cgw_retention *retention, int64_t now_ms);
void cgw_retention_set_limits(cgw_retention *retention, const cgw_history_limits *limits);
/* Puts every retained message into `latest`. */
void cgw_retention_gather_latest(cgw_retention *retention);

/* Messages may be missing after `last`, which need not be counted in yet, up to `now_ms`. */
void cgw_retention_mark_gap(cgw_retention *retention, const cgw_cursor *last, int64_t now_ms);
/* Whether this history gave out `cursor`, and has not been restored to a time before that. */
bool cgw_retention_knows(const cgw_retention *retention, const cgw_cursor *cursor);
/* For a cursor that it knows. */
bool cgw_retention_has_gap_after(const cgw_retention *retention, const cgw_cursor *cursor);
