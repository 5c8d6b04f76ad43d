/* attempts.h: how often clients have tried the messages that went back to a broker's queue. The brokers' own
 * counts will not do: some keep none, and some count a message that no client was handed. Router thread only.
 */
#pragma once

#include "base/list.h"
#include "base/map.h"

/* Past this many messages, the oldest is forgotten, and its broker's count is all that is known of it. */
enum { CGW_ATTEMPTS_REMEMBERED = 1 << 16 };

typedef struct {
    uint64_t digest;         /* of its queue, id and body: all that tells one message from another */
    uint32_t used;           /* attempts */
    uint32_t delivery_count; /* the broker's, when the message last came */
    uint64_t failed_by;      /* a digest of the subscriber that released it, or 0 */
} cgw_attempt_count;

typedef struct {
    cgw_map by_digest; /* the oldest of the messages that are alike */
    cgw_list by_age;
    size_t count;
} cgw_attempts;

void cgw_attempts_init(cgw_attempts *attempts);
void cgw_attempts_free(cgw_attempts *attempts);

/* For a message that goes back to its broker. */
void cgw_attempts_remember(cgw_attempts *attempts, const cgw_attempt_count *count);
/* For a message that comes, perhaps again, with the broker's `delivery_count`. Forgets what it returns. */
cgw_attempt_count cgw_attempts_take(cgw_attempts *attempts, uint64_t digest, uint32_t delivery_count);
