/* pool.h: an arena: allocations that are freed all at once. An empty pool is a NULL pointer. */
#pragma once

#include "base/text.h"

typedef struct cgw_pool cgw_pool;

/* Zeroed. */
void *cgw_pool_alloc(cgw_pool **pool, size_t size);
/* With a NUL after it; absent text gives NULL. */
char *cgw_pool_copy(cgw_pool **pool, cgw_text text);
/* Returns an array that holds the `count` items of `array` and has room for one more. `array` is NULL at
 * first, and from then on the last result. */
void *cgw_pool_extend(cgw_pool **pool, void *array, size_t count, size_t size);
void cgw_pool_free(cgw_pool *pool);
