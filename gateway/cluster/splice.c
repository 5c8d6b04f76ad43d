#include "cluster/splice.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/map.h"
#include "history/latest.h"

enum {
    HELD_MAX = 100000,
    HELD_BYTES_MAX = 32 << 20,
    PAGES_BYTES_MAX = 64 << 20,
    MESSAGE_OVERHEAD = sizeof(cgw_message) + 64,
};

typedef struct {
    cgw_message *message;
    uint64_t key;
    void *tag;
    bool is_held; /* of the peer's: the route's own link has brought it too */
} item;

typedef struct {
    item *at;
    size_t count, done;
    int64_t bytes;
} items;

/* The held messages that are alike. Only those without an id can be several. */
typedef struct {
    uint64_t key;
    size_t count, unmatched;
    int64_t first_ms;
} likeness;

struct cgw_splice {
    cgw_splice_start start;
    uint64_t *recent_names; /* sorted */
    size_t recent_count;
    items held, history, latest;
    cgw_map likenesses; /* by key */

    bool has_page, is_joined;
    bool is_bridged;  /* the pages go on from `start.last` */
    bool is_doubtful; /* messages that are alike could not be told apart */
    bool was_behind;  /* the peer had none of the held messages, when it should have */
    bool has_met;     /* it has one of them, so its link works */
    uint64_t after, gap_sequence;
    /* By the peer's clock. Of its messages up to `missed_ms`, those that are not held were missed. */
    int64_t quiet_from_ms, last_read_ms, whole_since_ms, missed_ms;
    int64_t lead_ms; /* this gateway's clock less the peer's, or a little more */

    bool has_marked, has_vouched;
};

static uint64_t key_of(const cgw_message *message)
{
    uint64_t key = cgw_hash_stable(message->mark.name, cgw_text_of(message->channel));
    key = cgw_hash_stable(key, cgw_text_of(message->recipient ? message->recipient : ""));
    return cgw_hash_stable(key, message->data);
}

static bool is_unique(const cgw_message *message)
{
    return message->mark.flags & (CGW_MARK_HAS_ID | CGW_MARK_ORDERED);
}

static void add(items *list, cgw_message *message, void *tag)
{
    list->at = cgw_grow(list->at, list->count, sizeof *list->at);
    list->at[list->count++] = (item){message, key_of(message), tag};
    list->bytes += (int64_t)message->size + MESSAGE_OVERHEAD;
}

static void clear(items *list)
{
    for (size_t i = list->done; i < list->count; i++)
        cgw_message_unref(list->at[i].message);
    free(list->at);
    *list = (items){0};
}

static int by_value(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

cgw_splice *cgw_splice_new(const cgw_splice_start *start)
{
    cgw_splice *self = CGW_NEW(cgw_splice);
    const cgw_trail *recent = start->recent;
    self->start = *start;
    self->recent_names = cgw_resize(NULL, recent->end - recent->first + 1, sizeof(uint64_t));
    for (uint64_t at = recent->first; at < recent->end; at++)
        self->recent_names[self->recent_count++] = cgw_trail_at(recent, at)->name;
    qsort(self->recent_names, self->recent_count, sizeof(uint64_t), by_value);
    return self;
}

void cgw_splice_start_over(cgw_splice *self)
{
    clear(&self->history);
    clear(&self->latest);
    self->has_page = self->is_joined = self->was_behind = self->has_met = false;
}

void cgw_splice_free(cgw_splice *self)
{
    cgw_splice_start_over(self);
    clear(&self->held);
    CGW_MAP_EACH (likeness, each, &self->likenesses)
        free(each);
    cgw_map_free(&self->likenesses);
    free(self->recent_names);
    free(self);
}

bool cgw_splice_hold(cgw_splice *self, cgw_message *message, void *tag)
{
    add(&self->held, message, tag);
    uint64_t key = self->held.at[self->held.count - 1].key;
    likeness *alike = cgw_map_get(&self->likenesses, CGW_KEY(key));
    if (!alike) {
        alike = CGW_NEW(likeness);
        *alike = (likeness){key, .first_ms = message->time_ms};
        cgw_map_put(&self->likenesses, CGW_KEY(alike->key), alike);
    }
    alike->count++;
    return self->held.count < HELD_MAX && self->held.bytes < HELD_BYTES_MAX;
}

bool cgw_splice_add_page(cgw_splice *self, const cgw_peer_page *page, int64_t now_ms)
{
    if (!self->has_page) {
        self->quiet_from_ms = page->read_ms;
        self->lead_ms = now_ms - page->read_ms;
        self->is_bridged = self->start.kind == CGW_SPLICE_BRIDGE && page->recovered;
    }
    /* A later page that is not recovered says that the peer's history has moved on meanwhile. */
    if (!self->has_page || !page->recovered) {
        clear(&self->history);
        self->is_bridged &= page->recovered;
        self->after = MAX(page->after, self->has_page ? self->after : self->is_bridged ? 0 : page->seen);
        self->gap_sequence = page->gap_sequence;
        self->whole_since_ms = page->whole_since_ms;
    }
    self->has_page = true;
    self->last_read_ms = page->read_ms;
    self->lead_ms = MIN(self->lead_ms, now_ms - page->read_ms);
    for (size_t i = 0; i < page->count; i++)
        add(&self->history, cgw_message_ref(page->messages[i]), NULL);
    return self->history.bytes < PAGES_BYTES_MAX;
}

/* The first of the peer's messages that the route's own link could have brought by their time. */
static size_t first_since_attaching(const cgw_splice *self)
{
    int64_t since_ms = self->start.attached_ms - self->lead_ms - CGW_REORDER_MS;
    size_t at = self->history.count;
    while (at > 0 && self->history.at[at - 1].message->time_ms >= since_ms)
        at--;
    return at;
}

/* Of messages that are alike, the held ones are the later. */
static void match_held(cgw_splice *self, size_t first)
{
    CGW_MAP_EACH (likeness, each, &self->likenesses)
        each->unmatched = each->count;
    self->is_doubtful = false;
    for (item *each = self->history.at + self->history.count; each > self->history.at + first;) {
        each--;
        likeness *alike = cgw_map_get(&self->likenesses, CGW_KEY(each->key));
        each->is_held = alike && (alike->unmatched || is_unique(each->message));
        if (!alike || is_unique(each->message))
            continue;
        int64_t apart_ms = llabs(each->message->time_ms + self->lead_ms - alike->first_ms);
        self->is_doubtful |= !alike->unmatched || (alike->unmatched == 1 && apart_ms > CGW_REORDER_MS);
        alike->unmatched -= each->is_held;
    }
}

/* A peer whose link stands still looks like one that has nothing more, until a message shows the difference.
 * Then what was missed may reach it as late as that message does. */
static bool keeps_up(cgw_splice *self)
{
    for (size_t i = 0; self->held.count && !self->has_met && i < self->history.count; i++) {
        const item *each = &self->history.at[i];
        self->has_met = cgw_map_get(&self->likenesses, CGW_KEY(each->key)) != NULL;
        if (self->has_met && self->was_behind)
            self->quiet_from_ms = MAX(self->quiet_from_ms, each->message->time_ms);
    }
    self->was_behind = self->held.count && !self->has_met;
    return !self->was_behind;
}

/* What was missed was published before the link attached, so it cannot reach the peer after a whole span of
 * CGW_REORDER_MS in which the peer got only what is held. */
bool cgw_splice_try_to_join(cgw_splice *self)
{
    if (self->last_read_ms < self->quiet_from_ms + CGW_REORDER_MS || !keeps_up(self))
        return false;
    self->missed_ms = self->quiet_from_ms;
    size_t first = first_since_attaching(self);
    if (self->history.count)
        match_held(self, first);
    for (size_t i = first; i < self->history.count; i++) {
        int64_t time_ms = self->history.at[i].message->time_ms;
        if (!self->history.at[i].is_held && time_ms <= self->missed_ms + CGW_REORDER_MS)
            self->missed_ms = MAX(self->missed_ms, time_ms);
    }
    self->is_joined = self->last_read_ms >= self->missed_ms + CGW_REORDER_MS;
    return self->is_joined;
}

static bool is_bridged(const cgw_splice *self)
{
    return self->is_joined && self->is_bridged && !self->is_doubtful &&
           (self->has_met || !self->start.is_on_other_broker);
}

uint64_t cgw_splice_wants_latest(const cgw_splice *self)
{
    return is_bridged(self) ? 0 : self->after;
}

bool cgw_splice_add_latest(cgw_splice *self, const cgw_peer_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        add(&self->latest, cgw_message_ref(page->messages[i]), NULL);
    return self->latest.count <= CGW_LATEST_COUNT_MAX && self->latest.bytes < 2LL * CGW_LATEST_BYTES_MAX;
}

static bool was_missed(const cgw_splice *self, const item *next)
{
    const cgw_message *message = next->message;
    bool is_held =
        next->is_held || (is_unique(message) && cgw_map_get(&self->likenesses, CGW_KEY(next->key)));
    /* This gateway's own values from before a gap are no worse than the peer's. */
    bool is_of_use = self->start.kind == CGW_SPLICE_FIRST || message->sequence > self->gap_sequence;
    return !is_held && is_of_use && message->time_ms <= self->missed_ms;
}

/* A replay may start early, and one for a history that has had no message starts long before it opened. */
static bool was_had(const cgw_splice *self, const cgw_message *message)
{
    const cgw_cursor *last = &self->start.last;
    if (self->start.kind == CGW_SPLICE_FIRST)
        return false;
    if (message->sequence <= self->after ||
        (last->mark.flags & CGW_MARK_OPENING &&
         message->time_ms + self->lead_ms < last->time_ms - CGW_REORDER_MS))
        return true;
    return is_unique(message) &&
           bsearch(&message->mark.name, self->recent_names, self->recent_count, sizeof(uint64_t), by_value);
}

/* The next of the peer's messages that is wanted, or NULL. It stays in `*from`. */
static const cgw_message *peek_filled(cgw_splice *self, items **from)
{
    for (*from = &self->latest; self->is_joined; cgw_message_unref((*from)->at[(*from)->done++].message)) {
        if ((*from)->done == (*from)->count)
            *from = &self->history;
        if ((*from)->done == (*from)->count)
            break;
        const item *next = &(*from)->at[(*from)->done];
        if (was_missed(self, next) && (*from == &self->latest || !was_had(self, next->message)))
            return next->message;
    }
    return NULL;
}

static int64_t own_whole_since_ms(const cgw_splice *self)
{
    return MIN(self->whole_since_ms + self->lead_ms, self->start.attached_ms);
}

/* Between two latest values, messages are missing. So they get no name by which a cursor could find them, and
 * the time from which the history is whole. */
static cgw_splice_step take_filled(cgw_splice *self, items *from)
{
    cgw_message *message = from->at[from->done++].message;
    if (from == &self->latest)
        return (cgw_splice_step){
            CGW_STEP_FILLED, message, {.flags = CGW_MARK_OPENING}, own_whole_since_ms(self)};
    return (cgw_splice_step){CGW_STEP_FILLED, message, message->mark, message->time_ms + self->lead_ms};
}

bool cgw_splice_next(cgw_splice *self, cgw_splice_step *out)
{
    items *from;
    const cgw_message *filled = peek_filled(self, &from);
    if (!self->has_marked && !(filled && filled->sequence <= self->gap_sequence)) {
        self->has_marked = true;
        *out = (cgw_splice_step){is_bridged(self) ? CGW_STEP_BRIDGED : CGW_STEP_GAP};
    } else if (filled) {
        *out = take_filled(self, from);
    } else if (!self->has_vouched && self->start.kind == CGW_SPLICE_FIRST) {
        self->has_vouched = true;
        bool is_whole = self->is_joined && !self->is_doubtful;
        *out = (cgw_splice_step){CGW_STEP_VOUCH,
                                 .time_ms = is_whole ? own_whole_since_ms(self) : self->start.attached_ms};
    } else if (self->held.done < self->held.count) {
        item next = self->held.at[self->held.done++];
        *out = (cgw_splice_step){CGW_STEP_HELD, next.message, next.message->mark, next.message->time_ms,
                                 next.tag};
    } else {
        return false;
    }
    return true;
}
