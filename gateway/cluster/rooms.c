#include "cluster/rooms.h"

#include <sys/param.h>

#include "base/json.h"

enum {
    GATHER_MS = 20,     /* changes are told together, and those that cancel out are not told */
    CHANGES_MAX = 1000, /* past it, watchers get the members anew */
    LIST_BYTES_MAX = 1 << 20,
    TURN_WORK = 20000,    /* users looked at */
    LIST_MS_PER_1000 = 5, /* a large room is listed less often */
};

typedef struct room room;

struct cgw_occupant {
    room *room;
    char *user;
    int64_t count, told; /* `told` is the count as its watchers know it */
    cgw_list in_changed;
};

typedef struct {
    unsigned worker;
    uint64_t ticket; /* of the latest WATCH that is not answered yet, or 0 */
    bool is_behind;  /* its worker had no room for a change */
} watch;

struct room {
    cgw_rooms *rooms;
    cgw_map users;
    cgw_occupant anonymous;
    cgw_list changed, in_due;
    size_t changed_count;
    watch *watches;
    size_t watch_count;
    int64_t quiet_until_ms;
    char name[];
};

struct cgw_rooms {
    cgw_cluster *cluster;
    cgw_map by_name;
    cgw_list due;
    cgw_timer timer;
};

static void make_due(room *self)
{
    if (!cgw_list_is_linked(&self->in_due))
        cgw_list_append(&self->rooms->due, &self->in_due);
    cgw_cluster_after(self->rooms->cluster, &self->rooms->timer, GATHER_MS);
}

static room *room_named(cgw_rooms *rooms, const char *name)
{
    room *self = cgw_map_get(&rooms->by_name, cgw_text_of(name));
    if (self)
        return self;
    size_t size = strlen(name) + 1;
    self = cgw_alloc(sizeof *self + size);
    self->rooms = rooms;
    self->anonymous.room = self;
    cgw_list_init(&self->changed);
    memcpy(self->name, name, size);
    cgw_map_put(&rooms->by_name, cgw_text_of(self->name), self);
    make_due(self);
    return self;
}

void cgw_occupant_count(cgw_occupant *occupant, int64_t change)
{
    room *self = occupant->room;
    occupant->count += change;
    make_due(self);
    if (!occupant->user || cgw_list_is_linked(&occupant->in_changed))
        return;
    cgw_list_append(&self->changed, &occupant->in_changed);
    self->changed_count++;
}

cgw_occupant *cgw_rooms_occupant(cgw_rooms *self, const char *name, const char *user)
{
    room *found = room_named(self, name);
    cgw_occupant *occupant = user ? cgw_map_get(&found->users, cgw_text_of(user)) : &found->anonymous;
    if (occupant)
        return occupant;
    occupant = CGW_NEW(cgw_occupant);
    *occupant = (cgw_occupant){found, cgw_strdup(user)};
    cgw_map_put(&found->users, cgw_text_of(occupant->user), occupant);
    cgw_occupant_count(occupant, 0);
    return occupant;
}

const char *cgw_occupant_room(const cgw_occupant *occupant)
{
    return occupant->room->name;
}

const char *cgw_occupant_user(const cgw_occupant *occupant)
{
    return occupant->user;
}

static watch *find_watch(const room *self, unsigned worker)
{
    for (size_t i = 0; i < self->watch_count; i++)
        if (self->watches[i].worker == worker)
            return &self->watches[i];
    return NULL;
}

void cgw_rooms_watch(cgw_rooms *self, const char *name, unsigned worker, uint64_t ticket)
{
    room *found = room_named(self, name);
    if (!find_watch(found, worker)) {
        found->watches = cgw_resize(found->watches, found->watch_count + 1, sizeof *found->watches);
        found->watches[found->watch_count++] = (watch){worker};
    }
    find_watch(found, worker)->ticket = ticket;
    make_due(found);
}

void cgw_rooms_unwatch(cgw_rooms *self, const char *name, unsigned worker)
{
    room *found = room_named(self, name);
    watch *ended = find_watch(found, worker);
    if (ended)
        *ended = found->watches[--found->watch_count];
    make_due(found);
}

/* A channel's name needs no escaping. */
static cgw_buf begin_notice(const room *self, const char *event)
{
    cgw_buf json = {0};
    cgw_buf_printf(&json, "{\"event\":\"%s\",\"channel\":\"%.*s\"", event, (int)strcspn(self->name, " "),
                   self->name);
    return json;
}

static cgw_message *end_notice(cgw_buf json)
{
    cgw_buf_putc(&json, '}');
    cgw_message *notice = cgw_message_new(&(cgw_draft){CGW_NOTICE_CHANNEL, cgw_buf_text(&json)});
    cgw_buf_free(&json);
    return notice;
}

static bool post(const room *self, const watch *to, cgw_message *notice, uint64_t ticket)
{
    cgw_ipc *ipc = self->rooms->cluster->ipc;
    if (!cgw_ipc_has_room(ipc, to->worker))
        return false;
    cgw_ipc_post_weighed(ipc, to->worker,
                         CGW_NEW_PRESENCE_NOTICE(cgw_strdup(self->name), cgw_message_ref(notice), ticket),
                         sizeof *notice + notice->size);
    return true;
}

static void tell_change(room *self, const cgw_occupant *occupant)
{
    cgw_buf json = begin_notice(self, !occupant->user ? "anonymous" : occupant->count ? "joined" : "left");
    if (occupant->user)
        cgw_wire_put_string(&json, "user", occupant->user);
    else
        cgw_wire_put_number(&json, "anonymous", occupant->count);
    cgw_message *notice = end_notice(json);
    for (size_t at = 0; at < self->watch_count; at++) {
        watch *each = &self->watches[at];
        each->is_behind = each->is_behind || !post(self, each, notice, 0);
    }
    cgw_message_unref(notice);
}

static void free_occupant(cgw_occupant *occupant)
{
    free(occupant->user);
    free(occupant);
}

/* False if some are left for another turn. */
static bool tell_changes(room *self, int64_t *work)
{
    bool one_by_one = self->watch_count && self->changed_count <= CHANGES_MAX;
    for (size_t i = 0; i < self->watch_count && !one_by_one; i++)
        self->watches[i].is_behind = true;
    for (cgw_list *link; *work > 0 && (link = cgw_list_shift(&self->changed)); --*work) {
        cgw_occupant *occupant = CGW_OWNER(link, cgw_occupant, in_changed);
        self->changed_count--;
        if (one_by_one && !occupant->count != !occupant->told)
            tell_change(self, occupant);
        occupant->told = occupant->count;
        if (!occupant->count)
            free_occupant(cgw_map_remove(&self->users, cgw_text_of(occupant->user)));
    }
    if (one_by_one && self->anonymous.count != self->anonymous.told)
        tell_change(self, &self->anonymous);
    self->anonymous.told = self->anonymous.count;
    return !self->changed_count;
}

static cgw_message *list_members(room *self, int64_t *work)
{
    cgw_cluster *cluster = self->rooms->cluster;
    size_t most = MIN((size_t)cluster->config->limits.queue_size / 4, LIST_BYTES_MAX);
    int64_t listed = 0;
    cgw_buf json = begin_notice(self, "members");
    cgw_buf_puts(&json, ",\"users\":[");
    const cgw_occupant *each;
    for (size_t at = 0; json.len < most && (each = cgw_map_next(&self->users, &at)); listed++) {
        if (listed)
            cgw_buf_putc(&json, ',');
        cgw_json_quote(&json, cgw_text_of(each->user));
    }
    cgw_buf_putc(&json, ']');
    cgw_wire_put_number(&json, "anonymous", self->anonymous.count);
    if (listed < self->users.count)
        cgw_wire_put_number(&json, "unlisted", self->users.count - listed);
    *work -= listed;
    self->quiet_until_ms = cgw_cluster_now_ms(cluster) + listed * LIST_MS_PER_1000 / 1000;
    return end_notice(json);
}

/* False if some worker has yet to get them. */
static bool tell_members(room *self, int64_t *work)
{
    cgw_cluster *cluster = self->rooms->cluster;
    bool may_list = cgw_cluster_now_ms(cluster) >= self->quiet_until_ms, is_done = true;
    cgw_message *notice = NULL;
    for (size_t at = 0; at < self->watch_count; at++) {
        watch *each = &self->watches[at];
        if ((each->is_behind || each->ticket) && may_list && cgw_ipc_has_room(cluster->ipc, each->worker)) {
            notice = notice ? notice : list_members(self, work);
            each->is_behind = each->is_behind && !post(self, each, notice, 0);
            if (each->ticket && !each->is_behind && post(self, each, notice, each->ticket))
                each->ticket = 0;
        }
        is_done = is_done && !each->is_behind && !each->ticket;
    }
    cgw_message_unref(notice);
    return is_done;
}

static void free_room(room *self)
{
    CGW_MAP_EACH (cgw_occupant, occupant, &self->users)
        free_occupant(occupant);
    cgw_map_free(&self->users);
    free(self->watches);
    free(self);
}

static void tell_watchers(cgw_timer *timer)
{
    cgw_rooms *rooms = CGW_OWNER(timer, cgw_rooms, timer);
    const cgw_list *last = rooms->due.prev;
    int64_t work = TURN_WORK;
    for (bool is_last = false; !is_last && work > 0 && !cgw_list_is_empty(&rooms->due); work--) {
        is_last = rooms->due.next == last;
        room *next = CGW_OWNER(cgw_list_shift(&rooms->due), room, in_due);
        if (!tell_changes(next, &work) || !tell_members(next, &work))
            make_due(next);
        else if (!next->users.count && !next->anonymous.count && !next->watch_count)
            free_room(cgw_map_remove(&rooms->by_name, cgw_text_of(next->name)));
    }
    if (work <= 0)
        cgw_cluster_after(rooms->cluster, timer, 1);
}

cgw_rooms *cgw_rooms_new(cgw_cluster *cluster)
{
    cgw_rooms *self = CGW_NEW(cgw_rooms);
    *self = (cgw_rooms){cluster, .timer.fire = tell_watchers};
    cgw_list_init(&self->due);
    return self;
}

void cgw_rooms_free(cgw_rooms *self)
{
    cgw_timer_cancel(self->cluster->timers, &self->timer);
    CGW_MAP_EACH (room, each, &self->by_name)
        free_room(each);
    cgw_map_free(&self->by_name);
    free(self);
}
