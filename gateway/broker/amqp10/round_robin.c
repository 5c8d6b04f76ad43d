#include "broker/amqp10/round_robin.h"

/* The first `level` keys, and zeros for the rest. The group of all entries has level 0. */
typedef struct {
    uint64_t level;
    cgw_round_robin_keys keys;
} group_name;

/* It exists only while it has members. */
typedef struct cgw_round_robin_group {
    cgw_round_robin_entry entry; /* in the group above */
    group_name name;
    cgw_list members; /* groups, or at the last level the callers' entries; the next one first */
} group;

static group_name name_of(const cgw_round_robin_keys *keys, size_t level)
{
    group_name name = {level};
    memcpy(name.keys.at, keys->at, level * sizeof *keys->at);
    return name;
}

static group *find_group(const cgw_round_robin *queue, group_name name)
{
    return cgw_map_get(&queue->groups, CGW_KEY(name));
}

void cgw_round_robin_add(cgw_round_robin *queue, cgw_round_robin_entry *entry, cgw_round_robin_keys keys)
{
    if (entry->group && (entry->group->members.next == &entry->in_group ||
                         find_group(queue, name_of(&keys, CGW_ROUND_ROBIN_LEVELS))))
        return;
    cgw_round_robin_remove(queue, entry);
    for (int level = CGW_ROUND_ROBIN_LEVELS; entry && level >= 0; level--) {
        group_name name = name_of(&keys, (size_t)level);
        group *found = find_group(queue, name);
        group *parent = found ? found : CGW_NEW(group);
        if (!found) {
            parent->name = name;
            cgw_list_init(&parent->members);
            cgw_map_put(&queue->groups, CGW_KEY(parent->name), parent);
        }
        entry->group = parent;
        cgw_list_append(&parent->members, &entry->in_group);
        entry = found ? NULL : &parent->entry;
    }
}

void cgw_round_robin_remove(cgw_round_robin *queue, cgw_round_robin_entry *entry)
{
    group *parent = entry->group;
    entry->group = NULL;
    cgw_list_remove(&entry->in_group);
    while (parent && cgw_list_is_empty(&parent->members)) {
        group *empty = parent;
        parent = empty->entry.group;
        cgw_list_remove(&empty->entry.in_group);
        cgw_map_remove(&queue->groups, CGW_KEY(empty->name));
        free(empty);
    }
    if (!queue->groups.count)
        cgw_map_free(&queue->groups);
}

cgw_round_robin_entry *cgw_round_robin_shift(cgw_round_robin *queue)
{
    group *root = find_group(queue, (group_name){0});
    if (!root)
        return NULL;
    cgw_round_robin_entry *next = &root->entry;
    for (int level = 0; level <= CGW_ROUND_ROBIN_LEVELS; level++) {
        cgw_list *members = &CGW_OWNER(next, group, entry)->members;
        next = CGW_OWNER(cgw_list_shift(members), cgw_round_robin_entry, in_group);
        cgw_list_append(members, &next->in_group);
    }
    cgw_round_robin_remove(queue, next);
    return next;
}
