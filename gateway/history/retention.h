/* retention.h: which messages a history retains, and where it has gaps. The messages themselves are in a
 * medium: ring.h in memory, or table.h in SQLite. Each of those embeds a retention, and frees the messages
 * before `first` when it suits it. One thread; no clock. */
#pragma once

#include "history/epochs.h"
#include "history/latest.h"
#include "history/trail.h"
#include "ipc/checkpoint.h"
#include "ipc/ipc.h"

typedef struct cgw_retention cgw_retention;

/* Long work is done in slices of this much. Looking at a message or into an index counts 1. */
enum { CGW_SLICE = 1024 };

/* What it counts to load or delete a message. */
static inline int64_t cgw_work_of(size_t size)
{
    return 1 + (int64_t)(size >> 12);
}

typedef struct {
    /* These two take a sequence from `first` to `last`, and return NULL if the message cannot be read.
     * This one's result is valid until its next call, and may have only its names, times and size. */
    const cgw_message *(*peek)(cgw_retention *retention, uint64_t sequence);
    /* Whole, for the caller to release. */
    cgw_message *(*load)(cgw_retention *retention, uint64_t sequence);
    /* These two ask the index as in index.h, and return false if it cannot be read. They may find what is no
     * longer retained. 0 and NULL stand for nothing, and the name is valid until the next call. */
    bool (*seek)(cgw_retention *retention, const char *recipient, const char *channel, uint64_t from,
                 bool backward, uint64_t *found);
    bool (*channel_after)(cgw_retention *retention, const char *recipient, const char *name,
                          const char **found);
    /* By the monotonic clock of this process, even if an earlier one received it. */
    int64_t (*received_ms)(cgw_retention *retention, uint64_t sequence);
    bool is_sparse; /* it lacks some sequences, and `peek` then gives the next message that it has */
} cgw_retention_medium;

/* The retention's `latest` values, for a forward search. */
extern const cgw_retention_medium cgw_latest_medium;

struct cgw_retention {
    const cgw_retention_medium *medium;
    cgw_history_limits limits;
    bool by_recipient; /* a message that names nobody is for nobody */

    cgw_cursor last;       /* of the newest message, retained or not */
    uint64_t first;        /* the oldest retained sequence; one past `last` when there is none */
    int64_t bytes;         /* of what is retained */
    uint64_t last_missing; /* the newest sequence that a damaged store was found to lack, or 0 */
    struct {
        uint64_t sequence;
        int64_t time_ms;
    } gap;                     /* the newest one, which stands for all before it */
    cgw_epochs epochs;         /* those before `last.epoch` */
    cgw_checkpoint checkpoint; /* as of the last message that was appended, or later */
    cgw_trail trail;           /* of what is retained, and of a run before that */
    cgw_latest latest;
    uint64_t gathered; /* with `limits.latest`: the last sequence that was put there */

    int64_t now_ms;       /* since 1970. The owner keeps it fresh, and until then age does not count */
    int64_t wall_lead_ms; /* the wall clock less the monotonic one, as of the last tick */
    bool has_ticked;
    struct {
        uint64_t sequence;
        int64_t time_ms, received_ms;
    } oldest; /* remembered, as every read asks for its age */
};

/* Starts a new epoch, with nothing in it. */
void cgw_retention_init(cgw_retention *retention, const cgw_retention_medium *medium, const cgw_route *route,
                        int64_t now_ms);
void cgw_retention_free(cgw_retention *retention);

/* Counts in the next message, which the medium can now supply, and trims at least as much as it adds. */
void cgw_retention_add(cgw_retention *retention, cgw_message *message);
/* Both may leave the retention behind. */
void cgw_retention_set_limits(cgw_retention *retention, const cgw_history_limits *limits);
void cgw_retention_set_clocks(cgw_retention *retention, int64_t wall_ms, int64_t monotonic_ms);

/* Moves `first` past what the limits do not allow. False if `*work` was spent before that was done. */
bool cgw_retention_trim(cgw_retention *retention, int64_t *work);
/* Whether `latest` has yet to see some retained messages, as a reload has only just asked for it. */
bool cgw_retention_is_gathering(const cgw_retention *retention);
/* Whether there is something to trim or gather. */
bool cgw_retention_is_behind(cgw_retention *retention);
/* Does a slice of that. */
void cgw_retention_work(cgw_retention *retention);

/* Messages may be missing after `last`, which need not be counted in yet, up to `now_ms`. */
void cgw_retention_mark_gap(cgw_retention *retention, const cgw_cursor *last, int64_t now_ms);
/* Whether this history gave out `cursor`, and has not been restored to a time before that. */
bool cgw_retention_knows(const cgw_retention *retention, const cgw_cursor *cursor);
/* For a cursor that it knows. */
bool cgw_retention_has_gap_after(const cgw_retention *retention, const cgw_cursor *cursor);
