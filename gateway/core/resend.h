/* resend.h: a session's recent publishes. Some clients send one again when its outcome is lost, and the
 * broker must get it once. A digest stands for the id, the channel and the data. Private to core/. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Ids start over when a page reloads, so the memory is short. */
enum { CGW_RESEND_MS = 60000, CGW_RESEND_COUNT = 1024 };

typedef struct {
    uint64_t digest;
    int64_t sent_ms;
    uint64_t ticket; /* while the broker's outcome is awaited */
    bool unknown;    /* it never came */
} cgw_sent;

/* A zeroed one is empty. */
typedef struct {
    cgw_sent *ring;
    uint32_t next, capacity;
} cgw_resends;

/* The result lasts until the next add. */
cgw_sent *cgw_resends_find(const cgw_resends *resends, uint64_t digest, int64_t now_ms);
void cgw_resends_add(cgw_resends *resends, cgw_sent sent);
void cgw_resends_free(cgw_resends *resends);
