/* round_robin.h: a queue that is fair at several levels. Entries with the same first key form a group, those
 * of a group with the same second key a smaller one, and so on. The groups within a group take turns, and
 * entries with all keys alike leave in the order in which they came. No operation walks the queue. */
#pragma once

#include "base/list.h"
#include "base/map.h"

enum { CGW_ROUND_ROBIN_LEVELS = 4 };

typedef struct {
    uint64_t at[CGW_ROUND_ROBIN_LEVELS];
} cgw_round_robin_keys;

/* Lives inside its owner. A zeroed one is in no queue. */
typedef struct {
    struct cgw_round_robin_group *group;
    cgw_list in_group;
} cgw_round_robin_entry;

/* A zeroed one is empty, and an empty one needs no freeing. */
typedef struct {
    cgw_map groups;
} cgw_round_robin;

/* An entry that is in the queue already moves only if that takes it from behind others to a group of its own.
 * So it never loses its place at the head of one. */
void cgw_round_robin_add(cgw_round_robin *queue, cgw_round_robin_entry *entry, cgw_round_robin_keys keys);
/* Accepts an entry that is in no queue. */
void cgw_round_robin_remove(cgw_round_robin *queue, cgw_round_robin_entry *entry);
/* Removes and returns the entry whose turn it is, or NULL. */
cgw_round_robin_entry *cgw_round_robin_shift(cgw_round_robin *queue);
