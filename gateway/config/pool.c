#include "config/pool.h"

#include "base/alloc.h"

struct cgw_pool {
    cgw_pool *older;
    _Alignas(max_align_t) char bytes[];
};

void *cgw_pool_alloc(cgw_pool **pool, size_t size)
{
    cgw_pool *block = cgw_alloc(sizeof *block + size);
    block->older = *pool;
    *pool = block;
    return block->bytes;
}

char *cgw_pool_copy(cgw_pool **pool, cgw_text text)
{
    return text.at ? memcpy(cgw_pool_alloc(pool, text.len + 1), text.at, text.len) : NULL;
}

void *cgw_pool_extend(cgw_pool **pool, void *array, size_t count, size_t size)
{
    if (count == 0)
        return cgw_pool_alloc(pool, size);
    bool is_full = (count & (count - 1)) == 0; /* capacities are powers of two */
    return is_full ? memcpy(cgw_pool_alloc(pool, 2 * count * size), array, count * size) : array;
}

void cgw_pool_free(cgw_pool *pool)
{
    for (cgw_pool *older; pool; pool = older) {
        older = pool->older;
        free(pool);
    }
}
