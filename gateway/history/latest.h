/* latest.h: the last message of each channel and recipient, in order of sequence. One thread.
 * A zeroed one is empty. Past either bound, the channel that has been quiet the longest is forgotten. */
#pragma once

#include "history/index.h"

enum { CGW_LATEST_COUNT_MAX = 100000, CGW_LATEST_BYTES_MAX = 64 << 20 };

typedef struct cgw_latest {
    /* Told of each message that stops being kept. May be NULL. */
    void (*on_drop)(struct cgw_latest *latest, uint64_t sequence);
    cgw_index index;
    struct cgw_latest_slot *slots; /* sorted; a dropped message leaves an empty slot for a while */
    size_t oldest, used, capacity;
    size_t count, bytes;
} cgw_latest;

/* Takes a reference to `message`, whose sequence is the highest so far. */
void cgw_latest_put(cgw_latest *latest, cgw_message *message);
/* Both lend their result, which is NULL if there is none. `recipient` may be NULL. */
cgw_message *cgw_latest_find(cgw_latest *latest, const char *channel, const char *recipient);
cgw_message *cgw_latest_after(const cgw_latest *latest, uint64_t sequence);
/* Drops every message, and leaves `latest` usable. */
void cgw_latest_clear(cgw_latest *latest);
