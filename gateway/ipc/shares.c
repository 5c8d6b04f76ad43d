#include "ipc/shares.h"

#include <arpa/inet.h>
#include <pthread.h>

#include "base/buf.h"
#include "base/list.h"
#include "base/map.h"

/* A rate limit's allowance is full again after this long. */
enum { LINGER_MS = 1000 };

typedef struct {
    cgw_share share;
    size_t refs;
    cgw_list in_idle;
    int64_t idle_since_ms;
    cgw_map *map;
    size_t key_len;
    char key[];
} entry;

struct cgw_shares {
    pthread_mutex_t lock;
    cgw_map users, addresses;
    cgw_list idle; /* entries without a reference, oldest first */
};

const char *cgw_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
    return IN6_IS_ADDR_V4MAPPED(address) ? inet_ntop(AF_INET, address->s6_addr + 12, text, INET6_ADDRSTRLEN)
                                         : inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

cgw_shares *cgw_shares_new(void)
{
    cgw_shares *shares = CGW_NEW(cgw_shares);
    pthread_mutex_init(&shares->lock, NULL);
    cgw_list_init(&shares->idle);
    return shares;
}

static void forget_idle(cgw_shares *shares, int64_t before_ms)
{
    CGW_LIST_EACH (entry, idle, &shares->idle, in_idle) {
        if (idle->idle_since_ms >= before_ms)
            return;
        cgw_list_remove(&idle->in_idle);
        cgw_map_remove(idle->map, (cgw_text){idle->key, idle->key_len});
        free(idle);
    }
}

void cgw_shares_free(cgw_shares *shares)
{
    forget_idle(shares, INT64_MAX);
    cgw_map_free(&shares->users);
    cgw_map_free(&shares->addresses);
    pthread_mutex_destroy(&shares->lock);
    free(shares);
}

static cgw_share *find_or_make(cgw_shares *shares, cgw_map *map, cgw_text key, int64_t now_ms)
{
    pthread_mutex_lock(&shares->lock);
    forget_idle(shares, now_ms - LINGER_MS);
    entry *found = cgw_map_get(map, key);
    if (!found) {
        found = cgw_alloc(sizeof *found + key.len);
        found->map = map;
        found->key_len = key.len;
        key.at = memcpy(found->key, key.at, key.len);
        cgw_map_put(map, key, found);
    }
    found->refs++;
    cgw_list_remove(&found->in_idle);
    pthread_mutex_unlock(&shares->lock);
    return &found->share;
}

cgw_share *cgw_share_of_user(cgw_shares *shares, const char *user, int64_t now_ms)
{
    return find_or_make(shares, &shares->users, cgw_text_of(user), now_ms);
}

cgw_share *cgw_share_of_address(cgw_shares *shares, const struct in6_addr *address, int64_t now_ms)
{
    return find_or_make(shares, &shares->addresses, cgw_address_bytes(address), now_ms);
}

void cgw_share_unref(cgw_shares *shares, cgw_share *share, int64_t now_ms)
{
    if (!share)
        return;
    entry *self = CGW_OWNER(share, entry, share);
    pthread_mutex_lock(&shares->lock);
    forget_idle(shares, now_ms - LINGER_MS);
    if (--self->refs == 0) {
        self->idle_since_ms = now_ms;
        cgw_list_append(&shares->idle, &self->in_idle);
    }
    pthread_mutex_unlock(&shares->lock);
}

bool cgw_share_take(cgw_counter *count, int64_t limit)
{
    int64_t held = *count;
    do {
        if (limit && held >= limit)
            return false;
    } while (!atomic_compare_exchange_weak(count, &held, held + 1));
    return true;
}
