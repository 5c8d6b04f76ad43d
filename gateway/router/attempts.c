#include "router/attempts.h"

typedef struct {
    cgw_attempt_count count;
    cgw_list in_age;
    cgw_list alike; /* a ring of the records with this digest, which has no head */
} record;

void cgw_attempts_init(cgw_attempts *attempts)
{
    *attempts = (cgw_attempts){0};
    cgw_list_init(&attempts->by_age);
}

/* `oldest` is the oldest with its digest. */
static void forget(cgw_attempts *attempts, record *oldest)
{
    record *next = CGW_OWNER(oldest->alike.next, record, alike);
    if (next == oldest)
        cgw_map_remove(&attempts->by_digest, CGW_KEY(oldest->count.digest));
    else
        cgw_map_put(&attempts->by_digest, CGW_KEY(next->count.digest), next);
    cgw_list_remove(&oldest->alike);
    cgw_list_remove(&oldest->in_age);
    attempts->count--;
    free(oldest);
}

void cgw_attempts_free(cgw_attempts *attempts)
{
    CGW_LIST_EACH (record, each, &attempts->by_age, in_age)
        free(each);
    cgw_map_free(&attempts->by_digest);
}

void cgw_attempts_remember(cgw_attempts *attempts, const cgw_attempt_count *count)
{
    if (attempts->count == CGW_ATTEMPTS_REMEMBERED)
        forget(attempts, CGW_OWNER(attempts->by_age.next, record, in_age));
    record *added = CGW_NEW(record);
    added->count = *count;
    cgw_list_append(&attempts->by_age, &added->in_age);
    attempts->count++;
    record *oldest = cgw_map_get(&attempts->by_digest, CGW_KEY(count->digest));
    if (oldest) {
        cgw_list_append(&oldest->alike, &added->alike);
    } else {
        cgw_list_init(&added->alike);
        cgw_map_put(&attempts->by_digest, CGW_KEY(added->count.digest), added);
    }
}

cgw_attempt_count cgw_attempts_take(cgw_attempts *attempts, uint64_t digest, uint32_t delivery_count)
{
    record *known = cgw_map_get(&attempts->by_digest, CGW_KEY(digest));
    if (!known)
        return (cgw_attempt_count){digest, delivery_count, delivery_count};
    cgw_attempt_count count = known->count;
    forget(attempts, known);
    /* Our own return raised the broker's count by one at most. The rest are other consumers' attempts. */
    if (delivery_count > count.delivery_count)
        count.used += delivery_count - count.delivery_count - 1;
    count.delivery_count = delivery_count;
    return count;
}
