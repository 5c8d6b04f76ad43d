#include "protocol/stomp/subscriptions.h"

#include "base/alloc.h"
#include "base/hash.h"

typedef struct cgw_stomp_entry entry;

static uint32_t hash_of(const char *id)
{
    return (uint32_t)cgw_hash(cgw_text_of(id));
}

cgw_stomp_subscription *cgw_stomp_subscriptions_add(cgw_stomp_subscriptions *all, const char *id,
                                                    const char *destination, cgw_text names)
{
    if (all->last_tag == UINT32_MAX)
        return NULL;
    size_t id_size = strlen(id) + 1, destination_size = strlen(destination) + 1;
    cgw_stomp_subscription *added = cgw_alloc(sizeof *added + id_size + destination_size + names.len + 1);
    added->tag = ++all->last_tag;
    memcpy(added->id, id, id_size);
    added->destination = memcpy(added->id + id_size, destination, destination_size);
    added->names = memcpy(added->id + id_size + destination_size, names.at, names.len);
    all->at = cgw_grow(all->at, all->count, sizeof(entry));
    all->at[all->count++] = (entry){added->tag, hash_of(id), added};
    return added;
}

static int compare_tags(const void *tag, const void *member)
{
    uint32_t wanted = *(const uint32_t *)tag, given = ((const entry *)member)->tag;
    return (wanted > given) - (wanted < given);
}

static entry *find_tag(const cgw_stomp_subscriptions *all, uint32_t tag)
{
    return all->count ? bsearch(&tag, all->at, all->count, sizeof(entry), compare_tags) : NULL;
}

void cgw_stomp_subscriptions_remove(cgw_stomp_subscriptions *all, cgw_stomp_subscription *subscription)
{
    entry *place = find_tag(all, subscription->tag);
    memmove(place, place + 1, (size_t)(all->at + --all->count - place) * sizeof(entry));
    free(subscription->unacked);
    free(subscription);
}

void cgw_stomp_subscriptions_free(cgw_stomp_subscriptions *all)
{
    while (all->count)
        cgw_stomp_subscriptions_remove(all, all->at[all->count - 1].subscription);
    free(all->at);
}

cgw_stomp_subscription *cgw_stomp_by_tag(const cgw_stomp_subscriptions *all, uint32_t tag)
{
    const entry *found = find_tag(all, tag);
    return found ? found->subscription : NULL;
}

cgw_stomp_subscription *cgw_stomp_by_id(const cgw_stomp_subscriptions *all, const char *id)
{
    uint32_t hash = hash_of(id);
    for (uint32_t i = 0; i < all->count; i++)
        if (all->at[i].id_hash == hash && strcmp(all->at[i].subscription->id, id) == 0)
            return all->at[i].subscription;
    return NULL;
}

cgw_stomp_subscription *cgw_stomp_by_destination(const cgw_stomp_subscriptions *all, const char *destination)
{
    for (uint32_t i = 0; i < all->count; i++)
        if (strcmp(all->at[i].subscription->destination, destination) == 0)
            return all->at[i].subscription;
    return NULL;
}
