#include "cluster/members.h"

#include <sys/param.h>

#include "base/json.h"
#include "cluster/rooms.h"
#include "cluster/topic.h"
#include "mapping/channel.h"

enum {
    MOVE_MS = 3000, /* for a drained client to reach another gateway */
    LEAVES_A_TURN = 10000,
    MEMBER_BYTES = 320, /* with its occupant, and their places in maps */
};

/* One gateway's part of an occupant. */
typedef struct {
    cgw_list link;
    cgw_occupant *occupant; /* the key */
    int64_t count;          /* of subscriptions; but a peer tells only whether a user has any */
    int64_t bytes;          /* of a peer's, that it counts against limits.total_subscribed */
} member;

/* One gateway's members. During a resend, those that it has yet to reach are in `unsaid`. */
typedef struct cgw_roster {
    cgw_map members;
    cgw_list said, unsaid;
    bool is_cut_short; /* some did not fit */
} roster;

typedef struct {
    cgw_list link;
    cgw_occupant *occupant;
    int64_t due_ms;
} move;

struct cgw_members {
    cgw_cluster *cluster;
    roster *own;
    bool is_resending, resends_again;
    int64_t peers_bytes;
    cgw_list leaving; /* members of no roster, which are counted out in slices */
    cgw_list moves;   /* oldest first */
    cgw_timer timer;
};

static roster *new_roster(void)
{
    roster *made = CGW_NEW(roster);
    cgw_list_init(&made->said);
    cgw_list_init(&made->unsaid);
    return made;
}

static void move_all(cgw_list *from, cgw_list *to)
{
    if (cgw_list_is_empty(from))
        return;
    from->next->prev = to->prev;
    to->prev->next = from->next;
    from->prev->next = to;
    to->prev = from->prev;
    cgw_list_init(from);
}

static void set_count(cgw_members *self, roster *list, cgw_occupant *occupant, int64_t count, int64_t bytes)
{
    member *found = cgw_map_get(&list->members, CGW_KEY(occupant));
    if (!found) {
        found = CGW_NEW(member);
        *found = (member){.occupant = occupant, .bytes = bytes};
        self->peers_bytes += bytes;
        cgw_map_put(&list->members, CGW_KEY(found->occupant), found);
    }
    if (count != found->count)
        cgw_occupant_count(occupant, count - found->count);
    found->count = count;
    cgw_list_remove(&found->link);
    if (count) {
        cgw_list_append(&list->said, &found->link);
        return;
    }
    self->peers_bytes -= found->bytes;
    free(cgw_map_remove(&list->members, CGW_KEY(occupant)));
}

static void post_member(cgw_members *self, const cgw_occupant *occupant, int64_t count)
{
    const char *user = cgw_occupant_user(occupant);
    cgw_buf record = {0};
    cgw_wire_begin(&record, "member", 0);
    cgw_wire_put_string(&record, "room", cgw_occupant_room(occupant));
    cgw_wire_put_string(&record, "user", user);
    cgw_wire_put_number(&record, "count", user ? count > 0 : count);
    cgw_wire_end(&record);
    cgw_cluster_topic_post(self->cluster->topic, &record, CGW_WITH_BATCH);
}

static void count_own(cgw_members *self, cgw_occupant *occupant, int64_t change)
{
    const member *found = cgw_map_get(&self->own->members, CGW_KEY(occupant));
    int64_t before = found ? found->count : 0, count = before + change;
    /* One that a resend has yet to reach counts as said from here on, so it must be. */
    bool is_news = !cgw_occupant_user(occupant) || !before || !count || self->is_resending;
    set_count(self, self->own, occupant, count, 0);
    if (is_news && self->cluster->config->cluster.topic)
        post_member(self, occupant, count);
}

static void leave_later(cgw_members *self, cgw_occupant *occupant)
{
    move *later = CGW_NEW(move);
    *later = (move){.occupant = occupant, .due_ms = cgw_cluster_now_ms(self->cluster) + MOVE_MS};
    cgw_list_append(&self->moves, &later->link);
    cgw_cluster_after(self->cluster, &self->timer, MOVE_MS);
}

void cgw_members_read_changes(cgw_members *self, const cgw_presence_changes *changes)
{
    cgw_rooms *rooms = self->cluster->rooms;
    for (size_t at = 0; at < changes->count; at++) {
        const cgw_presence_change *each = &changes->at[at];
        if (each->kind == CGW_PRESENCE_WATCH)
            cgw_rooms_watch(rooms, each->room, changes->worker, each->ticket);
        else if (each->kind == CGW_PRESENCE_UNWATCH)
            cgw_rooms_unwatch(rooms, each->room, changes->worker);
        else if (each->kind == CGW_PRESENCE_MOVE && self->cluster->live_peers)
            leave_later(self, cgw_rooms_occupant(rooms, each->room, each->user));
        else
            count_own(self, cgw_rooms_occupant(rooms, each->room, each->user),
                      each->kind == CGW_PRESENCE_JOIN ? 1 : -1);
    }
}

static void count_out(cgw_timer *timer)
{
    cgw_members *self = CGW_OWNER(timer, cgw_members, timer);
    int64_t now_ms = cgw_cluster_now_ms(self->cluster);
    int left = LEAVES_A_TURN;
    for (cgw_list *link; left > 0 && (link = cgw_list_shift(&self->leaving)); left--) {
        member *gone = CGW_OWNER(link, member, link);
        cgw_occupant_count(gone->occupant, -gone->count);
        self->peers_bytes -= gone->bytes;
        free(gone);
    }
    for (; left > 0 && !cgw_list_is_empty(&self->moves); left--) {
        move *oldest = CGW_OWNER(self->moves.next, move, link);
        if (oldest->due_ms > now_ms) {
            cgw_cluster_after(self->cluster, timer, oldest->due_ms - now_ms);
            return;
        }
        cgw_list_shift(&self->moves);
        count_own(self, oldest->occupant, -1);
        free(oldest);
    }
    if (!left)
        cgw_cluster_after(self->cluster, timer, 1);
}

static bool is_room(const char *name)
{
    size_t len = strcspn(name, " ");
    return cgw_channel_classify(name, len) == CGW_NAME_CHANNEL &&
           (!name[len] || strlen(name + len) == CGW_ROOM_SUFFIX_LEN);
}

static bool has_space(const cgw_members *self)
{
    int64_t limit = self->cluster->config->limits.total_subscribed;
    if (!limit || self->peers_bytes < limit)
        return true;
    cgw_log(CGW_LOG_ERROR, "presence leaves out some members of other gateways, as they would take more than "
                           "limits.total_subscribed; raise it");
    return false;
}

void cgw_members_read(cgw_members *self, cgw_peer *peer, cgw_text json)
{
    CGW_AUTO_BUF(room);
    CGW_AUTO_BUF(name);
    const char *user = cgw_wire_string(json, "user", CGW_MEMBER_NAME_MAX, &name);
    if (!cgw_wire_string(json, "room", CGW_CHANNEL_MAX + CGW_ROOM_SUFFIX_LEN, &room) || !is_room(room.at))
        return;
    if (!user && cgw_json_member(json, "user").at) /* its count is not that of the anonymous */
        return;
    int64_t count = MIN(cgw_wire_number(json, "count"), INT32_MAX);
    cgw_occupant *occupant = cgw_rooms_occupant(self->cluster->rooms, room.at, user);
    if (!peer->roster)
        peer->roster = new_roster();
    if (!count || cgw_map_get(&peer->roster->members, CGW_KEY(occupant)) || has_space(self))
        set_count(self, peer->roster, occupant, count, MEMBER_BYTES + (int64_t)(room.len + name.len));
    else
        peer->roster->is_cut_short = true;
}

/* It waits for a quarter of the limit, or a fleet that stands at the limit would ask all the time. */
void cgw_members_ask_if_lacking(cgw_members *self, cgw_peer *peer)
{
    int64_t limit = self->cluster->config->limits.total_subscribed;
    if (peer->roster && peer->roster->is_cut_short && (!limit || self->peers_bytes < limit - limit / 4)) {
        peer->roster->is_cut_short = false;
        peer->members_copy = (cgw_copy){CGW_COPY_LACKING};
    }
    cgw_copy_ask(self->cluster, peer, &peer->members_copy, CGW_MEMBERS_LIST);
}

void cgw_members_begin(cgw_members *self, cgw_peer *peer)
{
    (void)self;
    if (cgw_copy_begin(&peer->members_copy) && peer->roster)
        move_all(&peer->roster->said, &peer->roster->unsaid);
}

static void let_leave(cgw_members *self, cgw_list *members)
{
    move_all(members, &self->leaving);
    cgw_cluster_after(self->cluster, &self->timer, 0);
}

void cgw_members_end(cgw_members *self, cgw_peer *peer)
{
    if (!cgw_copy_end(&peer->members_copy) || !peer->roster)
        return;
    CGW_LIST_EACH (member, each, &peer->roster->unsaid, link)
        cgw_map_remove(&peer->roster->members, CGW_KEY(each->occupant));
    let_leave(self, &peer->roster->unsaid);
}

static void drop_roster(cgw_members *self, roster *list)
{
    let_leave(self, &list->said);
    let_leave(self, &list->unsaid);
    cgw_map_free(&list->members);
    free(list);
}

void cgw_members_drop(cgw_members *self, cgw_peer *peer)
{
    if (peer->roster)
        drop_roster(self, peer->roster);
    peer->roster = NULL;
}

void cgw_members_continue(cgw_members *self)
{
    roster *own = self->own;
    while ((self->is_resending || self->resends_again) && cgw_cluster_topic_has_room(self->cluster->topic)) {
        cgw_list *link = cgw_list_shift(&own->unsaid);
        if (link) {
            const member *next = CGW_OWNER(link, member, link);
            cgw_list_append(&own->said, link);
            post_member(self, next->occupant, next->count);
            continue;
        }
        cgw_copy_post_marker(self->cluster, self->is_resending ? "end" : "begin", CGW_MEMBERS_LIST);
        self->is_resending = !self->is_resending;
        if (self->is_resending) {
            self->resends_again = false;
            move_all(&own->said, &own->unsaid);
        }
    }
}

void cgw_members_resend(cgw_members *self)
{
    self->resends_again = true;
}

cgw_members *cgw_members_new(cgw_cluster *cluster)
{
    cgw_members *self = CGW_NEW(cgw_members);
    *self = (cgw_members){cluster, new_roster(), .timer.fire = count_out};
    cgw_list_init(&self->leaving);
    cgw_list_init(&self->moves);
    return self;
}

void cgw_members_free(cgw_members *self)
{
    drop_roster(self, self->own);
    cgw_timer_cancel(self->cluster->timers, &self->timer);
    CGW_LIST_EACH (member, each, &self->leaving, link)
        free(each);
    CGW_LIST_EACH (move, each, &self->moves, link)
        free(each);
    free(self);
}
