/* map.h: a hash table from bytes to pointers, keyed at random so that clients cannot aim at a bucket.
 * A zeroed one is empty. It borrows its keys: keep each inside its value. */
#pragma once

#include <stdint.h>

#include "base/text.h"

typedef struct {
    const char *key;
    uint32_t key_len, hash;
    void *value;
} cgw_map_slot;

typedef struct {
    cgw_map_slot *slots;
    uint32_t count, capacity;
} cgw_map;

/* Visits each value, as `type *item`. The body must not add to or remove from the map. */
#define CGW_MAP_EACH(type, item, map)                                         \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (type *item = cgw_map_next(map, &item##_at); item; item = cgw_map_next(map, &item##_at))

void *cgw_map_get(const cgw_map *map, cgw_text key);
/* `value` is not NULL. Replaces the key and the value of an equal key. */
void cgw_map_put(cgw_map *map, cgw_text key, void *value);
/* Returns the value that was removed, or NULL. */
void *cgw_map_remove(cgw_map *map, cgw_text key);
/* The first value from slot `*at` on, or NULL. Leaves `*at` just past it. */
void *cgw_map_next(const cgw_map *map, size_t *at);
/* Some value, or NULL, in constant time on average: for a loop that removes values until none is left. */
void *cgw_map_any(const cgw_map *map);
/* Frees neither keys nor values. Leaves `map` empty and usable. */
void cgw_map_free(cgw_map *map);
