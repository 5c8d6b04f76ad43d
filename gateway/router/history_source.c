#include "router/history_source.h"

#include <sys/param.h>

#include "history/history.h"
#include "history/trail.h"
#include "router/inbound.h"
#include "router/naming.h"
#include "router/terminus.h"
#include "router/topic_source.h"
#include "router/warm_up.h"

enum { AGEING_MS = 1000, LEAST_WINDOW = 16 };

/* No broker says where a backlog ends. It counts as over after this long, once a tick has seen few messages.
 */
enum { BACKLOG_LEAST_MS = 30000, BACKLOG_LEAST_COUNT = 500 };

/* A message that is appended, but not yet stored. */
typedef struct {
    cgw_list link;
    cgw_message *message;
    cgw_delivery_tag *tag; /* NULL if the broker is not waiting for it */
    bool precedes_gap;
} entry;

/* What has come since a durable route's link attached. */
typedef struct {
    bool watched;
    int64_t since_ms, count, bytes, count_at_tick;
} backlog;

/* A warm-up, and how far its steps have come. */
typedef struct {
    cgw_warm_up *running; /* NULL if there is none */
    int64_t attached_ms;
    bool is_first;
    bool has_resumed;          /* the subscribers may hear that the source is up */
    int64_t earliest_ms;       /* for the next message */
    cgw_checkpoint checkpoint; /* as it was at the start, since what has come after is not stored yet */
} warm_up;

typedef struct {
    cgw_source source;
    cgw_history *history;
    cgw_history_turns *turns; /* NULL if it is durable */
    cgw_list unstored;
    int unstored_count;
    cgw_cursor delivered; /* the last message that was stored and offered to the subscribers */
    uint64_t appended;
    cgw_trail recent;          /* since the last gap, for the run of the next mark */
    cgw_checkpoint checkpoint; /* the link keeps its `stream` up to date */
    bool checkpoint_is_due;    /* it has moved since the history was last given it */
    int64_t earliest_ms;       /* for the next cursor */
    size_t typical_size;       /* of recent messages */
    bool open, stalled;        /* the history has said that it is open; that it cannot write */
    bool linked, was_linked, certain;
    bool missed; /* the subscribers have yet to hear of a gap */
    backlog backlog;
    /* These are for a fleet. */
    warm_up warm_up;
    bool is_cold;            /* the gateway waits for its first messages, before it is ready */
    cgw_cursor last;         /* of the last message appended, or of a later gap */
    cgw_trail last_names;    /* enough to know a peer's replay that starts early */
    uint64_t filled_through; /* the last sequence that was filled in from before any subscriber's time */
    cgw_timer age_timer;
} history_source;

static bool is_durable(const history_source *self)
{
    return self->source.owner->route->persistence == CGW_PERSIST_DURABLE;
}

/* Whatever the clock does, cursors never go back, and those given out after a gap are later than it. */
static int64_t cursor_time(const history_source *self)
{
    int64_t now_ms = self->source.router->now.wall_ms;
    return now_ms > self->earliest_ms ? now_ms : self->earliest_ms;
}

static cgw_cursor position(const cgw_source *source)
{
    const history_source *self = (const history_source *)source;
    cgw_cursor cursor = self->delivered;
    cursor.time_ms = cursor_time(self);
    return cursor;
}

static void set_cold(history_source *self, bool is_cold)
{
    cgw_cluster_count_cold(self->source.router->cluster, is_cold - self->is_cold);
    self->is_cold = is_cold;
}

static void resume_if_able(history_source *self)
{
    bool has_source = self->linked || !self->source.owner->route->broker;
    bool is_filling = (self->warm_up.running && !self->warm_up.has_resumed) ||
                      self->delivered.sequence < self->filled_through;
    if (!self->open || self->stalled || !has_source || is_filling)
        return;
    set_cold(self, false);
    cgw_source_set_up(&self->source, self->missed);
    self->missed = false;
}

/* The history has every message from now on, and vouches for no earlier one. */
static void begin_anew(history_source *self)
{
    cgw_history_mark_gap(self->history, cursor_time(self));
    self->earliest_ms = cursor_time(self) + 1;
    self->delivered.mark = (cgw_mark){.flags = CGW_MARK_OPENING};
    self->last = position(&self->source);
    cgw_trail_clear(&self->recent);
}

static void mark_gap(history_source *self)
{
    begin_anew(self);
    self->missed = true;
}

/* `message` may be NULL. */
static void store(history_source *self, cgw_message *message)
{
    cgw_history_append(self->history, message,
                       self->warm_up.running ? &self->warm_up.checkpoint : &self->checkpoint);
    self->checkpoint_is_due = self->warm_up.running != NULL;
}

/* A position of any other kind may be the result of a gap, and must wait for `up` to record that. */
static void store_checkpoint_if_due(history_source *self)
{
    if (self->checkpoint_is_due && self->checkpoint.stream.kind == CGW_STREAM_AT)
        store(self, NULL);
}

static void give_turn(history_source *self)
{
    if (self->turns)
        cgw_history_turns_add(self->turns, self->history);
}

static void count_backlog(history_source *self, const cgw_message *message)
{
    const cgw_route *route = self->source.owner->route;
    self->backlog.bytes += (int64_t)message->size;
    bool too_many = ++self->backlog.count > route->history.messages;
    if (!too_many && self->backlog.bytes <= route->history.size)
        return;
    self->backlog.watched = false;
    cgw_log(CGW_LOG_WARN,
            "route %s: the backlog after an outage, with what came since, is larger than the history; "
            "clients that return from before it will miss messages, and are told so; raise \"history.%s\"",
            route->channel, too_many ? "messages" : "size");
}

static void note_end_of_backlog(history_source *self)
{
    if (cgw_router_now_ms(self->source.router) - self->backlog.since_ms > BACKLOG_LEAST_MS &&
        self->backlog.count - self->backlog.count_at_tick < BACKLOG_LEAST_COUNT && !self->stalled)
        self->backlog.watched = false;
    self->backlog.count_at_tick = self->backlog.count;
}

static void deliver(history_source *self, cgw_message *message)
{
    cgw_router *router = self->source.router;
    if (message->sequence > self->filled_through)
        cgw_source_seek_recipient(&self->source, message, &self->source.subscribers);
    CGW_LIST_EACH (cgw_subscriber, subscriber, &self->source.subscribers, in_source) {
        if (message->sequence <= self->filled_through)
            break;
        if (is_durable(self)) /* it withholds credit instead of skipping */
            cgw_ipc_deliver(router->ipc, (unsigned)subscriber->key.worker, subscriber->key.id, message, 0);
        else
            cgw_subscriber_offer(subscriber, message);
    }
    self->delivered.sequence = message->sequence;
    self->delivered.mark = message->mark;
}

static void note_last(history_source *self, const cgw_cursor *cursor)
{
    cgw_trail *names = &self->last_names;
    self->last = *cursor;
    if (!self->source.router->config->cluster.topic)
        return;
    cgw_trail_add(names, cursor->sequence, cursor->mark.name, cursor->time_ms);
    while (names->end - names->first > 4ULL * CGW_RUN_MAX ||
           cgw_trail_at(names, names->first)->time_ms < cursor->time_ms - 3LL * CGW_REORDER_MS)
        cgw_trail_drop_before(names, names->first + 1);
}

/* A history in memory has stored the message at once, so it is delivered here. */
static void append(history_source *self, cgw_draft draft, cgw_mark mark, int64_t time_ms,
                   cgw_delivery_tag *tag)
{
    cgw_cursor cursor = self->delivered;
    cursor.time_ms = time_ms;
    cursor.sequence = ++self->appended;
    cursor.mark = mark;
    cgw_trail_mark(&self->recent, &cursor);
    note_last(self, &cursor);
    self->earliest_ms = MAX(self->earliest_ms, time_ms);
    draft.cursor = &cursor;
    cgw_message *message = cgw_message_new(&draft);
    self->typical_size = (self->typical_size * 7 + message->size) / 8;
    store(self, message);
    if (!is_durable(self)) {
        deliver(self, message);
        cgw_source_settle(&self->source, tag, CGW_SETTLE_ACCEPT);
        cgw_message_unref(message);
        return;
    }
    if (self->backlog.watched)
        count_backlog(self, message);
    entry *item = CGW_NEW(entry);
    *item = (entry){.message = message, .tag = tag};
    cgw_list_append(&self->unstored, &item->link);
    self->unstored_count++;
}

static void free_entry(history_source *self, entry *item)
{
    cgw_list_remove(&item->link);
    self->unstored_count--;
    cgw_message_unref(item->message);
    free(item);
}

/* A peer's message that is not this route's, or is of no use any more, only keeps its place. */
static void append_spliced(history_source *self, const cgw_splice_step *step)
{
    const cgw_router *router = self->source.router;
    const cgw_route *route = self->source.owner->route;
    const cgw_message *message = step->message;
    warm_up *warm = &self->warm_up;
    warm->earliest_ms = MAX(warm->earliest_ms, MIN(step->time_ms, cursor_time(self)));
    cgw_draft draft = {message->channel,
                       message->data,
                       message->headers,
                       message->broker_id,
                       .binary = message->binary,
                       .recipient = message->recipient,
                       .expires_ms = message->expires_ms,
                       .original = message->original,
                       .received_us = router->now.us - (cursor_time(self) - warm->earliest_ms) * 1000};
    if (step->kind == CGW_STEP_FILLED) {
        if (cgw_config_route_of(router->config, draft.channel) != route ||
            !route->recipient != !draft.recipient)
            draft.expires_ms = 1;
        if (warm->is_first ||
            (draft.expires_ms && draft.expires_ms <= router->now.wall_ms && !self->unstored_count))
            self->filled_through = self->appended + 1;
    }
    append(self, draft, step->mark, warm->earliest_ms, step->tag);
}

static void take_step(cgw_source *source, const cgw_splice_step *step)
{
    history_source *self = (history_source *)source;
    warm_up *warm = &self->warm_up;
    if (step->message) {
        append_spliced(self, step);
        return;
    }
    if (step->kind == CGW_STEP_VOUCH) {
        cgw_history_backdate_gap(self->history, step->time_ms);
    } else if (warm->is_first) {
        begin_anew(self);
        return;
    } else if (step->kind == CGW_STEP_GAP) {
        mark_gap(self);
        warm->earliest_ms = cursor_time(self);
    }
    warm->has_resumed = true;
    resume_if_able(self);
}

static bool has_room_for_steps(const cgw_source *source)
{
    return ((const history_source *)source)->unstored_count < CGW_CREDIT_WINDOW &&
           !cgw_router_is_congested(source->router);
}

static void warm_up_ended(cgw_source *source)
{
    history_source *self = (history_source *)source;
    if (!self->last.mark.name) /* it is owed nothing from before its link attached */
        self->last.time_ms = MAX(self->last.time_ms, self->warm_up.attached_ms);
    self->warm_up = (warm_up){0};
}

/* False if the gateway takes nothing from peers. */
static bool start_warm_up(history_source *self)
{
    static const cgw_warm_up_calls calls = {take_step, has_room_for_steps, warm_up_ended};
    const cgw_cluster_config *cluster = &self->source.router->config->cluster;
    if (!cluster->topic || !cluster->warm_up_ms)
        return false;
    bool is_first = !self->was_linked && !self->appended;
    cgw_splice_start start = {is_first           ? CGW_SPLICE_FIRST
                              : is_durable(self) ? CGW_SPLICE_BEYOND
                                                 : CGW_SPLICE_BRIDGE,
                              self->last, &self->last_names, cursor_time(self),
                              self->source.owner->route->broker != cluster->broker};
    if (is_durable(self)) /* at once, as the process may end first */
        mark_gap(self);
    self->warm_up = (warm_up){cgw_warm_up_start(&self->source, &start, &calls), start.attached_ms, is_first,
                              .earliest_ms = is_first ? 0 : self->last.time_ms, self->checkpoint};
    return true;
}

static void take_from_link(history_source *self, cgw_draft draft, cgw_mark mark, cgw_delivery_tag *tag)
{
    if (!self->warm_up.running) {
        append(self, draft, mark, cursor_time(self), tag);
        return;
    }
    draft.cursor = &(cgw_cursor){.time_ms = cursor_time(self), .mark = mark};
    if (!is_durable(self))
        cgw_source_settle(&self->source, tag, CGW_SETTLE_ACCEPT);
    cgw_warm_up_hold(self->warm_up.running, cgw_message_new(&draft), is_durable(self) ? tag : NULL);
}

/* Credit counts messages, so fewer are let in when they are large. */
static int room(cgw_consumer *consumer)
{
    history_source *self = (history_source *)consumer;
    cgw_router *router = self->source.router;
    if (self->stalled)
        return 0;
    if (is_durable(self) && cgw_router_is_congested(router)) {
        cgw_source_await_room(&self->source);
        return 0;
    }
    size_t window = LEAST_WINDOW + CGW_WORKER_BACKLOG_MAX / (self->typical_size + 1);
    size_t most = (size_t)CGW_CREDIT_WINDOW * (is_durable(self) ? 4 : 1); /* commits overlap arrivals */
    return (int)(window < most ? window : most) - self->unstored_count;
}

static void age(cgw_timer *timer)
{
    history_source *self = CGW_OWNER(timer, history_source, age_timer);
    cgw_router *router = self->source.router;
    self->earliest_ms = cursor_time(self); /* workers give out cursors too, by the same clock */
    store_checkpoint_if_due(self);
    note_end_of_backlog(self);
    cgw_history_tick(self->history, router->now.wall_ms, cgw_router_now_ms(router));
    give_turn(self);
    cgw_router_after(router, timer, AGEING_MS);
}

static void receive(cgw_consumer *consumer, cgw_inbound_message *inbound)
{
    history_source *self = (history_source *)consumer;
    cgw_source *source = &self->source;
    cgw_count(&source->owner->stats->received, 1);
    self->checkpoint_is_due = true; /* even if the message is dropped */
    cgw_draft draft;
    const char *channel =
        cgw_inbound_decode(source, inbound) ? cgw_inbound_channel(source, inbound, self->certain) : NULL;
    if (!channel || !cgw_inbound_draft(source, inbound, &draft))
        return;
    for (uint64_t copy = 0; channel; copy++) {
        draft.channel = channel;
        channel = cgw_inbound_next_channel(source);
        cgw_mark mark = cgw_name_message(source->owner->route, &draft, &self->checkpoint.stream, copy);
        take_from_link(self, draft, mark, channel ? NULL : inbound->tag); /* the last is stored last */
    }
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    history_source *self = (history_source *)consumer;
    cgw_route_state *state = self->source.owner;
    if (attachment->fresh && (self->was_linked || self->appended > 0))
        cgw_log(CGW_LOG_WARN, "route %s: %s; messages may be missing", state->route->channel,
                state->route->source_queue
                    ? "its source_queue may not go on from the last message that was read"
                    : "the broker no longer had its durable subscription, or could not confirm it");
    if (is_durable(self) ? attachment->fresh : !self->was_linked || !attachment->resumed) {
        cgw_warm_up_finish(self->warm_up.running);
        if (!start_warm_up(self))
            (is_durable(self) || self->was_linked ? mark_gap : begin_anew)(self);
    }
    store(self, NULL);
    self->backlog = (backlog){.watched = !attachment->fresh, cgw_router_now_ms(state->router)};
    self->linked = self->was_linked = true;
    atomic_store(&cgw_stats.attached, true);
    resume_if_able(self);
}

/* The subscribers hear of it in its place, after the messages that came before. */
static void gap(cgw_consumer *consumer)
{
    history_source *self = (history_source *)consumer;
    cgw_warm_up_finish(self->warm_up.running);
    mark_gap(self);
    self->missed = false;
    if (cgw_list_is_empty(&self->unstored))
        cgw_source_tell_gap(&self->source);
    else
        CGW_OWNER(self->unstored.prev, entry, link)->precedes_gap = true;
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    history_source *self = (history_source *)consumer;
    self->linked = false;
    cgw_warm_up_finish(self->warm_up.running);
    if (!fault->of_broker)
        set_cold(self, false);
    if (fault->gap && !self->missed) /* at once, as the process may end before the link is back */
        mark_gap(self);
    CGW_LIST_EACH (entry, item, &self->unstored, link)
        item->tag = NULL;
    cgw_source_set_down(&self->source, fault);
}

/* The history compares the route's own keys. `instance` and `vhost` lead to another queue too. */
static void take_up_checkpoint(history_source *self, const cgw_checkpoint *kept, uint64_t source)
{
    self->checkpoint.source = source;
    self->source.consumer.stream = &self->checkpoint.stream;
    if (kept->source == source) {
        self->checkpoint.stream = kept->stream;
    } else if (kept->source) {
        cgw_log(CGW_LOG_WARN,
                "route %s: it reads another queue or subscription now, so its history has a gap",
                self->source.owner->route->channel);
        mark_gap(self);
    }
}

/* The link waits for this, since no message can be numbered before. */
static void begin(history_source *self, cgw_cursor start, const cgw_checkpoint *kept)
{
    cgw_route_state *state = self->source.owner;
    self->open = true;
    self->delivered = self->last = start;
    self->appended = start.sequence;
    self->earliest_ms = start.time_ms;
    if (!state->route->broker)
        return;
    if (!start.mark.name)
        self->delivered.mark.flags = CGW_MARK_OPENING;
    cgw_route_terminus from;
    cgw_route_terminus_of(state->route, cgw_instance_name(state->router->config, state->router->store),
                          &from);
    take_up_checkpoint(self, kept, cgw_route_terminus_hash(state->route, &from));
    self->certain = cgw_topic_is_certain(&from.terminus);
    cgw_source_open_receiver(&self->source, &from.terminus);
}

void cgw_history_source_stored(cgw_source *source, const cgw_store_event *stored)
{
    history_source *self = (history_source *)source;
    if (!self->open && !stored->fault)
        begin(self, stored->position, &stored->checkpoint);
    CGW_LIST_EACH (entry, item, &self->unstored, link) {
        if (item->message->sequence > stored->position.sequence)
            break;
        deliver(self, item->message);
        if (item->precedes_gap)
            cgw_source_tell_gap(source);
        cgw_source_settle(source, item->tag, CGW_SETTLE_ACCEPT);
        free_entry(self, item);
    }
    self->stalled = stored->fault != NULL;
    if (self->stalled) {
        cgw_error why;
        cgw_fail(&why, "takes no messages until its history can be written: %s", stored->fault);
        cgw_source_set_down(source, &(cgw_fault){.text = why.text});
    }
    resume_if_able(self);
    cgw_source_offer_credit(source);
}

void cgw_history_source_append(cgw_source *source, cgw_draft draft)
{
    append((history_source *)source, draft, (cgw_mark){0}, cursor_time((history_source *)source), NULL);
}

void cgw_history_source_read(cgw_source *source, cgw_router_request *read)
{
    history_source *self = (history_source *)source;
    if (read->kind == CGW_EVENT_CANCEL_READ) {
        cgw_history_cancel_read(self->history, cgw_read_ticket_of(read));
        cgw_event_free(&read->head);
        return;
    }
    cgw_history_read(self->history, read, source->router->now.wall_ms);
    give_turn(self);
}

bool cgw_history_source_export(cgw_source *source, cgw_router_request *read, int64_t *read_ms)
{
    history_source *self = (history_source *)source;
    if (source->state != CGW_SOURCE_UP || self->warm_up.running || cgw_router_is_congested(source->router))
        return false;
    read->read.route = source->owner->id;
    if (read->read.from != CGW_FROM_LATEST)
        read->read.upto = self->delivered.sequence;
    *read_ms = self->unstored_count ? CGW_OWNER(self->unstored.next, entry, link)->message->time_ms
                                    : cursor_time(self);
    cgw_history_source_read(source, read);
    return true;
}

void cgw_history_source_reconfigure(cgw_source *source)
{
    history_source *self = (history_source *)source;
    cgw_history_set_limits(self->history, &source->owner->route->history);
    give_turn(self);
}

static void closing(cgw_source *source)
{
    history_source *self = (history_source *)source;
    cgw_timer_cancel(&source->router->timers, &self->age_timer);
    CGW_LIST_EACH (entry, item, &self->unstored, link)
        free_entry(self, item);
    cgw_trail_clear(&self->recent);
    cgw_trail_clear(&self->last_names);
    store_checkpoint_if_due(self);
    cgw_warm_up_free(self->warm_up.running);
    set_cold(self, false);
    if (self->turns)
        cgw_history_turns_close(self->turns, self->history);
    else
        cgw_history_close(self->history);
}

cgw_source *cgw_history_source_open(cgw_route_state *state, cgw_history_turns *turns)
{
    static const cgw_source_kind kind = {{up, down, room, receive, gap},
                                         sizeof(cgw_subscriber),
                                         .position = position,
                                         .has_room = cgw_source_offer_credit,
                                         .closing = closing};
    history_source *self = cgw_source_new(sizeof *self, &kind, state);
    cgw_list_init(&self->unstored);
    self->turns = is_durable(self) ? NULL : turns;
    self->age_timer.fire = age;
    set_cold(self, state->route->broker != NULL);
    self->history = cgw_history_open(state->router->ipc, state->router->store, state->route);
    cgw_router_after(state->router, &self->age_timer, AGEING_MS);
    if (!is_durable(self)) { /* it is open already */
        cgw_store_event opened = {0};
        cgw_ring_work(self->history, state->router->now.wall_ms, &opened.position);
        cgw_history_source_stored(&self->source, &opened);
    }
    return &self->source;
}
