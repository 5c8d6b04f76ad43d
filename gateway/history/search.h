/* search.h: goes through the messages that a READ wants, in order, with a bounded amount of work. It looks
 * at one message after another while they match, and turns to the index once they do not. On the retention's
 * thread, and nothing may change the retention meanwhile. */
#pragma once

#include "history/retention.h"

/* A pattern with more channels than this under its prefix has to look at every message. */
enum { CGW_SEARCH_CHANNELS_MAX = 256 };

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    cgw_retention *retention;
    const cgw_retention_medium *medium;
    const cgw_read *read;
    bool backward;
    uint64_t at, end; /* the last sequence that was passed, and the last to pass */
    int64_t *work;    /* what may still be spent: see CGW_SLICE */

    bool damaged; /* a message that it passed could not be read */
    enum { CGW_SEARCH_SCANNING, CGW_SEARCH_INDEXED, CGW_SEARCH_SCANNING_ONLY } way;
    int misses;
    size_t head_count;
    uint64_t heads[CGW_SEARCH_CHANNELS_MAX]; /* the next sequence of each channel that has one */
} cgw_search;

/* Passes the next message that is wanted, and returns it as `peek` does. NULL once `at` has come to `end`, or
 * the work is spent. */
const cgw_message *cgw_search_next(cgw_search *self);
