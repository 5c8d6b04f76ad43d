#include "broker/amqp10/loop.h"

#include "base/random.h"

enum { FIRST_WAIT_MS = 100, LONGEST_WAIT_MS = 3000, STEADY_MS = 3000 };

int64_t cgw_backoff_next(cgw_backoff *backoff, int64_t now_ms)
{
    bool was_steady = backoff->worked_since_ms && now_ms - backoff->worked_since_ms >= STEADY_MS;
    int64_t ceiling_ms = was_steady || !backoff->ceiling_ms ? FIRST_WAIT_MS : backoff->ceiling_ms * 2;
    *backoff = (cgw_backoff){.ceiling_ms = ceiling_ms < LONGEST_WAIT_MS ? ceiling_ms : LONGEST_WAIT_MS};
    return backoff->ceiling_ms - (int64_t)(cgw_random() % (uint64_t)(backoff->ceiling_ms / 2));
}
