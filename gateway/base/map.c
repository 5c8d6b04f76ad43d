/* Open addressing with linear probing, at most three quarters full. */
#include "base/map.h"

#include "base/alloc.h"
#include "base/hash.h"

/* Each session has a map, most often of one subscription. */
enum { FIRST_CAPACITY = 2 };

/* The slot that holds `key`, or the empty one where it belongs. */
static cgw_map_slot *find_slot(const cgw_map *map, cgw_text key, uint32_t hash)
{
    uint32_t mask = map->capacity - 1;
    for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
        cgw_map_slot *slot = &map->slots[at];
        if (!slot->value ||
            (slot->hash == hash && cgw_text_equals((cgw_text){slot->key, slot->key_len}, key)))
            return slot;
    }
}

static void set_capacity(cgw_map *map, uint32_t capacity)
{
    cgw_map resized = {cgw_alloc(capacity * sizeof(cgw_map_slot)), map->count, capacity};
    for (uint32_t at = 0; at < map->capacity; at++) {
        cgw_map_slot slot = map->slots[at];
        if (slot.value)
            *find_slot(&resized, (cgw_text){slot.key, slot.key_len}, slot.hash) = slot;
    }
    free(map->slots);
    *map = resized;
}

void *cgw_map_get(const cgw_map *map, cgw_text key)
{
    return map->count ? find_slot(map, key, (uint32_t)cgw_hash(key))->value : NULL;
}

void cgw_map_put(cgw_map *map, cgw_text key, void *value)
{
    if (map->count + 1 > (uint64_t)map->capacity * 3 / 4)
        set_capacity(map, map->capacity ? map->capacity * 2 : FIRST_CAPACITY);
    uint32_t hash = (uint32_t)cgw_hash(key);
    cgw_map_slot *slot = find_slot(map, key, hash);
    map->count += !slot->value;
    *slot = (cgw_map_slot){key.at, (uint32_t)key.len, hash, value};
}

/* Moves later slots of the same run back, so that no probe meets a hole. */
static void close_hole(cgw_map *map, uint32_t hole)
{
    uint32_t mask = map->capacity - 1;
    for (uint32_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - map->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = (cgw_map_slot){0};
}

void *cgw_map_remove(cgw_map *map, cgw_text key)
{
    if (!map->count)
        return NULL;
    cgw_map_slot *slot = find_slot(map, key, (uint32_t)cgw_hash(key));
    void *value = slot->value;
    if (!value)
        return NULL;
    close_hole(map, (uint32_t)(slot - map->slots));
    map->count--;
    if (map->capacity > FIRST_CAPACITY && map->count < map->capacity / 8)
        set_capacity(map, map->capacity / 2);
    return value;
}

void *cgw_map_next(const cgw_map *map, size_t *at)
{
    while (*at < map->capacity) {
        void *value = map->slots[(*at)++].value;
        if (value)
            return value;
    }
    return NULL;
}

/* Each count starts at another slot. From a fixed one, the search would cross all that the loop has emptied.
 */
void *cgw_map_any(const cgw_map *map)
{
    size_t at = (size_t)((uint64_t)(uint32_t)(map->count * 0x9E3779B9U) * map->capacity >> 32);
    void *value = cgw_map_next(map, &at);
    return value ? value : cgw_map_next(map, &(size_t){0});
}

void cgw_map_free(cgw_map *map)
{
    free(map->slots);
    *map = (cgw_map){0};
}
