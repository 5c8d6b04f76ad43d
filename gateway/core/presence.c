#include "core/presence.h"

#include <inttypes.h>

#include "base/hash.h"
#include "core/outbox.h"
#include "core/quota.h"

/* What the router keeps for a member, besides its names. */
enum { ROUTER_BYTES = 512 };

/* One worker's watchers of one room. */
typedef struct {
    cgw_list waiting, told; /* for the members, oldest first; and of them */
    char room[];
} watchers;

typedef struct cgw_member {
    cgw_session *session;
    char *room, *user;
    cgw_list in_watchers;
    uint64_t ticket;
} member;

static void tell_router(const member *self, cgw_presence_change change)
{
    cgw_presence_changes *changes = &self->session->manager->presence_changes;
    change.room = cgw_strdup(self->room);
    change.user = cgw_strdup(self->user);
    changes->at = cgw_grow(changes->at, changes->count, sizeof *changes->at);
    changes->at[changes->count++] = change;
}

void cgw_presence_flush(cgw_session_manager *manager)
{
    cgw_presence_changes *changes = &manager->presence_changes;
    if (changes->count)
        cgw_mailbox_post(manager->ipc->router,
                         CGW_NEW_PRESENCE_CHANGES(manager->worker, changes->at, changes->count));
    *changes = (cgw_presence_changes){0};
}

static int64_t bytes_of(const member *self)
{
    return CGW_ENTRY_OVERHEAD + ROUTER_BYTES +
           2 * (int64_t)(strlen(self->room) + cgw_text_of(self->user).len);
}

static void start_watching(member *self)
{
    cgw_session_manager *manager = self->session->manager;
    cgw_text room = cgw_text_of(self->room);
    watchers *all = cgw_map_get(&manager->watchers, room);
    if (!all) {
        all = cgw_alloc(sizeof *all + room.len + 1);
        cgw_list_init(&all->waiting);
        cgw_list_init(&all->told);
        room.at = memcpy(all->room, room.at, room.len);
        cgw_map_put(&manager->watchers, room, all);
    }
    cgw_list_remove(&self->in_watchers);
    cgw_list_append(&all->waiting, &self->in_watchers);
    self->ticket = ++manager->last_id;
    tell_router(self, (cgw_presence_change){CGW_PRESENCE_WATCH, self->ticket});
}

static void stop_watching(member *self)
{
    cgw_map *rooms = &self->session->manager->watchers;
    const watchers *all = cgw_map_get(rooms, cgw_text_of(self->room));
    cgw_list_remove(&self->in_watchers);
    if (!all || !cgw_list_is_empty(&all->waiting) || !cgw_list_is_empty(&all->told))
        return;
    free(cgw_map_remove(rooms, cgw_text_of(self->room)));
    tell_router(self, (cgw_presence_change){CGW_PRESENCE_UNWATCH});
}

void cgw_presence_leave(cgw_subscription *subscription)
{
    member *self = subscription->member;
    if (!self)
        return;
    bool moves = self->session->ended && subscription->manager->drain.begun;
    stop_watching(self);
    tell_router(self, (cgw_presence_change){moves ? CGW_PRESENCE_MOVE : CGW_PRESENCE_LEAVE});
    cgw_quota_count_subscribed(subscription->manager, -bytes_of(self));
    free(self->room);
    free(self->user);
    free(self);
    subscription->member = NULL;
}

/* NULL if it is in none. */
static char *room_of(const cgw_subscription *subscription)
{
    const cgw_route *route = subscription->bindings ? subscription->bindings->feed->route : NULL;
    cgw_target target;
    if (subscription->is_pattern || !route || !route->presence)
        return NULL;
    if (!cgw_mapping_uses_identity(route->mapping))
        return cgw_strdup(subscription->name);
    if (cgw_identity_target(subscription->session->identity, route->mapping, subscription->name, &target) !=
        CGW_MAPPED)
        return NULL;
    uint64_t hash =
        cgw_hash_stable(cgw_hash_stable(0, cgw_text_of(target.address)), cgw_text_of(target.selector));
    return cgw_format("%s %016" PRIx64, subscription->name, hash);
}

void cgw_presence_follow(cgw_subscription *subscription)
{
    char *room = room_of(subscription);
    if (room && subscription->member && strcmp(room, subscription->member->room) == 0) {
        free(room);
        return;
    }
    cgw_presence_leave(subscription);
    if (!room)
        return;
    const cgw_identity *identity = subscription->session->identity;
    bool has_name = identity && strlen(identity->user) <= CGW_MEMBER_NAME_MAX;
    member *self = subscription->member = CGW_NEW(member);
    *self = (member){subscription->session, room, has_name ? cgw_strdup(identity->user) : NULL};
    cgw_quota_count_subscribed(subscription->manager, bytes_of(self));
    tell_router(self, (cgw_presence_change){CGW_PRESENCE_JOIN});
    if (subscription->wants_presence)
        start_watching(self);
}

void cgw_presence_watch(cgw_subscription *subscription)
{
    subscription->wants_presence = true;
    if (subscription->member)
        start_watching(subscription->member);
}

void cgw_presence_read(cgw_session_manager *manager, const cgw_presence_notice *event)
{
    watchers *all = cgw_map_get(&manager->watchers, cgw_text_of(event->room));
    if (!all)
        return;
    cgw_message_handle *notice = cgw_message_handle_new(manager, event->notice);
    CGW_LIST_EACH (member, each, event->ticket ? &all->waiting : &all->told, in_watchers) {
        if (event->ticket && each->ticket > event->ticket)
            continue;
        cgw_outbox_add(each->session, notice);
        if (event->ticket) {
            cgw_list_remove(&each->in_watchers);
            cgw_list_append(&all->told, &each->in_watchers);
        }
    }
    cgw_message_handle_unref(notice);
}
