#include "auth/token_cache.h"

#include <openssl/sha.h>

typedef struct {
    cgw_list link;
    cgw_token_digest digest;
    cgw_verdict verdict;
    int64_t until_ms;
} entry;

cgw_token_digest cgw_token_digest_of(const char *token)
{
    cgw_token_digest digest;
    if (!SHA256((const unsigned char *)token, strlen(token), digest.at))
        abort(); /* out of memory */
    return digest;
}

void cgw_token_cache_init(cgw_token_cache *cache, size_t capacity)
{
    *cache = (cgw_token_cache){.capacity = capacity};
    cgw_list_init(&cache->entries);
}

static size_t size_of(const entry *self)
{
    const cgw_identity *identity = self->verdict.identity;
    return sizeof *self +
           (identity ? sizeof *identity + strlen(identity->claims) : strlen(self->verdict.cause));
}

static void forget(cgw_token_cache *cache, entry *self)
{
    cache->size -= size_of(self);
    cgw_map_remove(&cache->by_digest, CGW_KEY(self->digest));
    cgw_list_remove(&self->link);
    cgw_identity_unref(self->verdict.identity);
    free(self->verdict.cause);
    free(self);
}

void cgw_token_cache_put(cgw_token_cache *cache, const cgw_token_digest *digest, const cgw_verdict *verdict,
                         int64_t until_ms)
{
    entry *self = cgw_map_get(&cache->by_digest, CGW_KEY(*digest));
    if (self)
        forget(cache, self);
    self = CGW_NEW(entry);
    self->digest = *digest;
    self->verdict =
        (cgw_verdict){cgw_identity_ref(verdict->identity), verdict->status, cgw_strdup(verdict->cause)};
    self->until_ms = until_ms;
    cgw_list_append(&cache->entries, &self->link);
    cgw_map_put(&cache->by_digest, CGW_KEY(self->digest), self);
    cache->size += size_of(self);
    CGW_LIST_EACH (entry, oldest, &cache->entries, link) {
        if (cache->size <= cache->capacity)
            return;
        forget(cache, oldest);
    }
}

const cgw_verdict *cgw_token_cache_get(const cgw_token_cache *cache, const cgw_token_digest *digest,
                                       int64_t now_ms)
{
    const entry *self = cgw_map_get(&cache->by_digest, CGW_KEY(*digest));
    return self && now_ms < self->until_ms ? &self->verdict : NULL;
}

void cgw_token_cache_expire(cgw_token_cache *cache, int64_t now_ms)
{
    CGW_LIST_EACH (entry, oldest, &cache->entries, link) {
        if (now_ms < oldest->until_ms)
            return;
        forget(cache, oldest);
    }
}

void cgw_token_cache_clear(cgw_token_cache *cache)
{
    cgw_token_cache_expire(cache, INT64_MAX);
    cgw_map_free(&cache->by_digest);
}
