#include "router/history_source.h"

#include "history/history.h"
#include "router/inbound.h"
#include "router/publisher.h"
#include "router/terminus.h"
#include "router/topic_source.h"

enum { AGEING_MS = 1000, LEAST_WINDOW = 16 };

/* A message that is appended, but not yet stored. */
typedef struct {
    cgw_list link;
    cgw_message *message;
    cgw_receipt *receipt; /* NULL if the broker is not waiting for it */
    bool precedes_gap;
} entry;

typedef struct {
    cgw_tap tap;
    cgw_history *history;
    cgw_list unstored;
    int unstored_count;
    cgw_cursor delivered; /* the last message that was stored and offered to the feeders */
    uint64_t appended;
    cgw_checkpoint checkpoint; /* the link keeps its `stream` up to date */
    bool checkpoint_is_due;    /* it has moved since the history was last given it */
    int64_t earliest_ms;       /* for the next cursor */
    size_t typical_size;       /* of recent messages */
    bool open, stalled;        /* the history has said that it is open; that it cannot write */
    bool linked, was_linked, certain;
    bool missed; /* the feeders have yet to hear of a gap */
    cgw_timer room_timer, age_timer;
} journal;

static bool is_durable(const journal *self)
{
    return self->tap.lane->route->persistence == CGW_PERSIST_DURABLE;
}

/* Whatever the clock does, cursors never go back, and those given out after a gap are later than it. */
static int64_t cursor_time(const journal *self)
{
    int64_t now_ms = self->tap.lane->router->now.wall_ms;
    return now_ms > self->earliest_ms ? now_ms : self->earliest_ms;
}

static cgw_cursor position(const cgw_tap *tap)
{
    const journal *self = (const journal *)tap;
    cgw_cursor cursor = self->delivered;
    cursor.time_ms = cursor_time(self);
    return cursor;
}

static void resume_if_able(journal *self)
{
    bool has_source = self->linked || !self->tap.lane->route->broker;
    if (!self->open || self->stalled || !has_source)
        return;
    cgw_tap_set_up(&self->tap, self->missed);
    self->missed = false;
}

static void mark_gap(journal *self)
{
    cgw_history_mark_gap(self->history, cursor_time(self));
    self->earliest_ms = cursor_time(self) + 1;
    self->missed = true;
}

/* `message` may be NULL. */
static void store(journal *self, cgw_message *message)
{
    cgw_history_append(self->history, message, &self->checkpoint);
    self->checkpoint_is_due = false;
}

/* A position of any other kind may be the result of a gap, and must wait for `up` to record that. */
static void store_checkpoint_if_due(journal *self)
{
    if (self->checkpoint_is_due && self->checkpoint.stream.kind == CGW_STREAM_AT)
        store(self, NULL);
}

static uint64_t append(journal *self, cgw_draft *draft, cgw_receipt *receipt)
{
    cgw_cursor cursor = position(&self->tap);
    cursor.sequence = ++self->appended;
    self->earliest_ms = cursor.time_ms;
    draft->cursor = &cursor;
    entry *item = CGW_NEW(entry);
    *item = (entry){.message = cgw_message_new(draft), .receipt = receipt};
    draft->cursor = NULL;
    cgw_list_append(&self->unstored, &item->link);
    self->unstored_count++;
    self->typical_size = (self->typical_size * 7 + item->message->size) / 8;
    store(self, item->message);
    return cursor.sequence;
}

static void free_entry(journal *self, entry *item)
{
    cgw_list_remove(&item->link);
    self->unstored_count--;
    cgw_message_release(item->message);
    free(item);
}

static void deliver(journal *self, cgw_message *message)
{
    cgw_router *router = self->tap.lane->router;
    CGW_LIST_EACH (link, &self->tap.feeders) {
        cgw_feeder *feeder = CGW_OWNER(link, cgw_feeder, in_tap);
        if (is_durable(self)) /* it withholds credit instead of skipping */
            cgw_post_deliver(router->post, (unsigned)feeder->key.worker, feeder->key.id, message, 0);
        else if (!cgw_feeder_offer(feeder, message))
            cgw_router_after(router, &self->room_timer, CGW_ROOM_POLL_MS);
    }
    self->delivered.sequence = message->sequence;
}

/* Credit counts messages, so fewer are let in when they are large. */
static int room(cgw_consumer *consumer)
{
    journal *self = (journal *)consumer;
    cgw_router *router = self->tap.lane->router;
    if (self->stalled)
        return 0;
    if (is_durable(self) && cgw_router_is_congested(router)) {
        cgw_router_after(router, &self->room_timer, CGW_ROOM_POLL_MS);
        return 0;
    }
    size_t window = LEAST_WINDOW + CGW_WORKER_BACKLOG_MAX / (self->typical_size + 1);
    size_t most = (size_t)CGW_CREDIT_WINDOW * (is_durable(self) ? 4 : 1); /* commits overlap arrivals */
    return (int)(window < most ? window : most) - self->unstored_count;
}

static void ask_for_more(journal *self)
{
    if (self->tap.lane->route->broker)
        cgw_tap_nudge(&self->tap);
    else
        cgw_courier_resume(self->tap.lane);
}

static void poll_room(cgw_timer *timer)
{
    journal *self = CGW_OWNER(timer, journal, room_timer);
    cgw_router *router = self->tap.lane->router;
    if (!cgw_topic_catch_up(&self->tap) || (is_durable(self) && cgw_router_is_congested(router)))
        cgw_router_after(router, timer, CGW_ROOM_POLL_MS);
    else
        ask_for_more(self);
}

static void age(cgw_timer *timer)
{
    journal *self = CGW_OWNER(timer, journal, age_timer);
    cgw_router *router = self->tap.lane->router;
    self->earliest_ms = cursor_time(self); /* workers give out cursors too, by the same clock */
    store_checkpoint_if_due(self);
    cgw_history_tick(self->history, router->now.wall_ms);
    cgw_router_after(router, timer, AGEING_MS);
}

static void receive(cgw_consumer *consumer, cgw_arrival *arrival)
{
    journal *self = (journal *)consumer;
    cgw_tap *tap = &self->tap;
    cgw_count(&tap->lane->stats->received, 1);
    self->checkpoint_is_due = true; /* even if the message is dropped */
    cgw_draft draft;
    const char *channel =
        cgw_intake_decode(tap, arrival) ? cgw_intake_channel(tap, arrival, self->certain) : NULL;
    if (!channel || !cgw_intake_draft(tap, arrival, &draft))
        return;
    draft.channel = channel;
    for (; (channel = cgw_intake_next_channel(tap)); draft.channel = channel)
        append(self, &draft, NULL); /* the receipt goes with the last, which is stored last */
    append(self, &draft, is_durable(self) ? arrival->receipt : NULL);
    if (!is_durable(self))
        cgw_tap_settle(tap, arrival->receipt, CGW_SETTLE_ACCEPT);
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    journal *self = (journal *)consumer;
    cgw_lane *lane = self->tap.lane;
    if (attachment->fresh && (self->was_linked || self->appended > 0))
        cgw_log(CGW_LOG_WARN, "route %s: %s; messages may be missing", lane->route->channel,
                lane->route->source_queue
                    ? "its source_queue may not go on from the last message that was read"
                    : "the broker no longer had its durable subscription, or could not confirm it");
    if (is_durable(self) ? attachment->fresh : self->was_linked && !attachment->resumed)
        mark_gap(self);
    store(self, NULL);
    self->linked = self->was_linked = true;
    atomic_store(&cgw_stats.attached, true);
    resume_if_able(self);
}

/* The feeders hear of it in its place, after the messages that came before. */
static void gap(cgw_consumer *consumer)
{
    journal *self = (journal *)consumer;
    mark_gap(self);
    self->missed = false;
    if (cgw_list_is_empty(&self->unstored))
        cgw_tap_tell_gap(&self->tap);
    else
        CGW_OWNER(self->unstored.prev, entry, link)->precedes_gap = true;
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    journal *self = (journal *)consumer;
    self->linked = false;
    if (fault->gap && !self->missed) /* at once, as the process may end before the link is back */
        mark_gap(self);
    CGW_LIST_EACH (link, &self->unstored)
        CGW_OWNER(link, entry, link)->receipt = NULL;
    cgw_tap_set_down(&self->tap, fault);
}

/* The history compares the route's own keys. `instance` and `vhost` lead to another queue too. */
static void take_up_checkpoint(journal *self, const cgw_checkpoint *kept, uint64_t source)
{
    self->checkpoint.source = source;
    self->tap.consumer.stream = &self->checkpoint.stream;
    if (kept->source == source) {
        self->checkpoint.stream = kept->stream;
    } else if (kept->source) {
        cgw_log(CGW_LOG_WARN,
                "route %s: it reads another queue or subscription now, so its history has a gap",
                self->tap.lane->route->channel);
        mark_gap(self);
    }
}

/* The link waits for this, since no message can be numbered before. */
static void begin(journal *self, cgw_cursor start, const cgw_checkpoint *kept)
{
    cgw_lane *lane = self->tap.lane;
    self->open = true;
    self->delivered = start;
    self->appended = start.sequence;
    self->earliest_ms = start.time_ms;
    if (!lane->route->broker)
        return;
    cgw_source source;
    cgw_source_of_route(lane->route, cgw_source_instance(lane->router->config, lane->router->store), &source);
    take_up_checkpoint(self, kept, cgw_source_hash(lane->route, &source));
    self->certain = cgw_topic_is_certain(&source.terminus);
    cgw_tap_open_inlet(&self->tap, &source.terminus);
}

void cgw_journal_stored(cgw_tap *tap, const cgw_letter *stored)
{
    journal *self = (journal *)tap;
    if (!self->open && !stored->stored.fault)
        begin(self, stored->stored.position, &stored->stored.checkpoint);
    CGW_LIST_EACH (link, &self->unstored) {
        entry *item = CGW_OWNER(link, entry, link);
        if (item->message->sequence > stored->stored.position.sequence)
            break;
        deliver(self, item->message);
        if (item->precedes_gap)
            cgw_tap_tell_gap(tap);
        cgw_tap_settle(tap, item->receipt, CGW_SETTLE_ACCEPT);
        free_entry(self, item);
    }
    self->stalled = stored->stored.fault != NULL;
    if (self->stalled) {
        cgw_error why;
        cgw_fail(&why, "takes no messages until its history can be written: %s", stored->stored.fault);
        cgw_tap_set_down(tap, &(cgw_fault){.text = why.text});
    }
    resume_if_able(self);
    ask_for_more(self);
}

uint64_t cgw_journal_append(cgw_tap *tap, cgw_draft *draft)
{
    journal *self = (journal *)tap;
    return self->open && room(&tap->consumer) > 0 ? append(self, draft, NULL) : 0;
}

uint64_t cgw_journal_safe_through(const cgw_tap *tap)
{
    return ((const journal *)tap)->delivered.sequence;
}

void cgw_journal_read(cgw_tap *tap, cgw_letter *read)
{
    cgw_history_read(((journal *)tap)->history, read, tap->lane->router->now.wall_ms);
}

void cgw_journal_reconfigure(cgw_tap *tap)
{
    cgw_history_set_limits(((journal *)tap)->history, &tap->lane->route->history);
}

static void closing(cgw_tap *tap)
{
    journal *self = (journal *)tap;
    cgw_timer_cancel(&tap->lane->router->timers, &self->room_timer);
    cgw_timer_cancel(&tap->lane->router->timers, &self->age_timer);
    CGW_LIST_EACH (link, &self->unstored)
        free_entry(self, CGW_OWNER(link, entry, link));
    store_checkpoint_if_due(self);
    cgw_history_close(self->history);
}

cgw_tap *cgw_journal_open(cgw_lane *lane)
{
    static const cgw_tap_kind kind = {
        {up, down, room, receive, gap}, sizeof(cgw_feeder), .position = position, .closing = closing};
    journal *self = CGW_NEW(journal);
    cgw_tap_init(&self->tap, &kind, lane);
    cgw_list_init(&self->unstored);
    self->room_timer.fire = poll_room;
    self->age_timer.fire = age;
    self->history = cgw_history_open(lane->router->post, lane->router->store, lane->route);
    cgw_router_after(lane->router, &self->age_timer, AGEING_MS);
    return &self->tap;
}
