/* token_cache.h: what a provider has lately said about tokens. It knows a token only by its SHA-256 digest.
 * One thread; no clock. */
#pragma once

#include "access/identity.h"
#include "base/list.h"
#include "base/map.h"
#include "ipc/status.h"

typedef struct {
    unsigned char at[32];
} cgw_token_digest;

/* Has an `identity`, or else a refusal and its `cause`. */
typedef struct {
    cgw_identity *identity;
    cgw_status status;
    char *cause;
} cgw_verdict;

typedef struct {
    size_t size, capacity; /* bytes */
    cgw_map by_digest;
    cgw_list entries; /* oldest first */
} cgw_token_cache;

cgw_token_digest cgw_token_digest_of(const char *token);

void cgw_token_cache_init(cgw_token_cache *cache, size_t capacity);
/* Copies `verdict`. Past the capacity the oldest are forgotten. */
void cgw_token_cache_put(cgw_token_cache *cache, const cgw_token_digest *digest, const cgw_verdict *verdict,
                         int64_t until_ms);
/* NULL if there is none that still holds. Valid until the next change. */
const cgw_verdict *cgw_token_cache_get(const cgw_token_cache *cache, const cgw_token_digest *digest,
                                       int64_t now_ms);
/* Forgets the oldest entries, up to the first that still holds. */
void cgw_token_cache_expire(cgw_token_cache *cache, int64_t now_ms);
/* Leaves it empty and usable. */
void cgw_token_cache_clear(cgw_token_cache *cache);
