#include "cluster/fill.h"

#include <sys/param.h>

#include "cluster/peer.h"
#include "cluster/topic.h"

enum {
    READS_MAX = 16, /* on their way, for all routes together */
    LOOK_MS = 50,   /* for a peer to ask */
    POLL_MS = 500,  /* at the end of the peer's history */
};

struct cgw_fill {
    cgw_fills *fills;
    cgw_fill_order order;
    char *route;
    cgw_splice_start start;
    int64_t until_ms;
    cgw_timer timer;
    cgw_list in_line;

    uint64_t *tried; /* the last one is the peer that is being read, if `has_peer` */
    size_t tried_count;
    bool has_peer, has_page, is_joined;
    uint64_t ticket;     /* of the read that is on its way, or 0 */
    uint64_t through;    /* the peer's sequence up to which it has read */
    uint64_t continuity; /* changes when the peer's history has a gap */
    int64_t taken;
    char peer_name[CGW_WIRE_LABEL_MAX + 1];
    bool met_other_meaning, had_peers;
    bool met_silence; /* in this round of the peers */
};

struct cgw_fills {
    cgw_cluster *cluster;
    cgw_map reading; /* by ticket */
    cgw_list line;   /* of those that wait for a place there */
};

static void end_read(cgw_fill *self)
{
    cgw_fills *fills = self->fills;
    cgw_map_remove(&fills->reading, CGW_KEY(self->ticket));
    self->ticket = 0;
    cgw_list *next = fills->reading.count < READS_MAX ? cgw_list_shift(&fills->line) : NULL;
    if (next)
        cgw_cluster_after(fills->cluster, &CGW_OWNER(next, cgw_fill, in_line)->timer, 0);
}

void cgw_fill_cancel(cgw_fill *fill)
{
    cgw_list_remove(&fill->in_line);
    end_read(fill);
    cgw_timer_cancel(fill->fills->cluster->timers, &fill->timer);
    free(fill->tried);
    free(fill->route);
    free(fill);
}

static void finish(cgw_fill *self, const char *otherwise)
{
    if (self->is_joined)
        cgw_log(CGW_LOG_INFO, "route %s: read %lld messages from the history of %s", self->route,
                (long long)self->taken, self->peer_name);
    else
        cgw_log(self->had_peers ? CGW_LOG_WARN : CGW_LOG_DEBUG,
                "route %s: took no history from a peer, as %s", self->route, otherwise);
    cgw_count(self->is_joined ? &cgw_stats.cluster_fills : &cgw_stats.cluster_fill_failures,
              self->is_joined || self->had_peers);
    cgw_fill_order order = self->order;
    cgw_fill_cancel(self);
    order.done(order.owner);
}

static void wait_for(cgw_fill *self, int64_t wait_ms)
{
    cgw_cluster *cluster = self->fills->cluster;
    cgw_timer_set(cluster->timers, &self->timer, MIN(cgw_cluster_now_ms(cluster) + wait_ms, self->until_ms));
}

static void ask(cgw_fill *self)
{
    cgw_cluster *cluster = self->fills->cluster;
    self->ticket = ++cluster->last_ticket;
    cgw_map_put(&self->fills->reading, CGW_KEY(self->ticket), self);
    cgw_buf record = {0};
    cgw_wire_begin(&record, "read", self->tried[self->tried_count - 1]);
    cgw_wire_put_number(&record, "ticket", (int64_t)self->ticket);
    cgw_wire_put_string(&record, "route", self->route);
    cgw_wire_put_hex(&record, "meaning", self->order.meaning);
    if (self->has_page) {
        cgw_wire_put_string(&record, "from", self->is_joined ? "latest" : "page");
        cgw_wire_put_number(&record, "after", (int64_t)self->through);
    } else if (self->start.kind == CGW_SPLICE_FIRST) {
        cgw_wire_put_string(&record, "from", "oldest");
    } else {
        char cursor[CGW_CURSOR_MAX + 1];
        cgw_cursor_write(&self->start.last, cursor);
        cgw_wire_put_string(&record, "from", "cursor");
        cgw_wire_put_string(&record, "cursor", cursor);
    }
    if (self->is_joined)
        cgw_wire_put_number(&record, "upto", (int64_t)cgw_splice_wants_latest(self->order.splice));
    cgw_wire_end(&record);
    cgw_cluster_topic_post(cluster->topic, &record, CGW_AT_ONCE);
    wait_for(self, cluster->config->cluster.timeout_ms / 2);
}

static bool has_tried(const cgw_fill *self, const cgw_peer *peer)
{
    for (size_t i = 0; i < self->tried_count; i++)
        if (self->tried[i] == peer->head.from)
            return true;
    return false;
}

static bool choose_peer(cgw_fill *self, const cgw_hearing *hearing)
{
    const cgw_peer *oldest = NULL;
    CGW_MAP_EACH (cgw_peer, peer, &self->fills->cluster->peers)
        if (cgw_peer_can_talk(peer) && hearing->heard_ms && peer->heard_ms >= hearing->since_ms &&
            !has_tried(self, peer) && (!oldest || peer->head.started_ms < oldest->head.started_ms))
            oldest = peer;
    if (!oldest)
        return false;
    self->tried = cgw_grow(self->tried, self->tried_count, sizeof *self->tried);
    self->tried[self->tried_count++] = oldest->head.from;
    memcpy(self->peer_name, oldest->head.instance, sizeof self->peer_name);
    return self->has_peer = self->had_peers = true;
}

/* A peer that did not answer may only have been busy, or a frame was lost. One that is dead is soon gone. */
static bool choose_peer_again(cgw_fill *self, const cgw_hearing *hearing)
{
    if (!self->met_silence)
        return false;
    self->met_silence = false;
    self->tried_count = 0;
    return choose_peer(self, hearing);
}

static void leave_peer(cgw_fill *self)
{
    cgw_splice_start_over(self->order.splice);
    self->has_peer = self->has_page = self->is_joined = false;
    self->taken = 0;
}

static void go_on(cgw_timer *timer)
{
    cgw_fill *self = CGW_OWNER(timer, cgw_fill, timer);
    cgw_fills *fills = self->fills;
    cgw_hearing hearing = cgw_cluster_topic_hearing(fills->cluster->topic);
    cgw_list_remove(&self->in_line);
    if (cgw_cluster_now_ms(fills->cluster) >= self->until_ms) {
        finish(self, "cluster.warm_up was over first");
        return;
    }
    if (self->ticket) {
        end_read(self);
        leave_peer(self);
        self->met_silence = true;
    }
    if (hearing.is_failing) {
        finish(self, "cluster.topic is out of reach");
    } else if (!self->has_peer && !choose_peer(self, &hearing) && !choose_peer_again(self, &hearing)) {
        if (hearing.knows_all)
            finish(self, self->met_other_meaning ? "the route means something else there" : "none has it");
        else
            wait_for(self, LOOK_MS);
    } else if (fills->reading.count < READS_MAX) {
        ask(self);
    } else {
        cgw_list_append(&fills->line, &self->in_line);
        wait_for(self, POLL_MS);
    }
}

/* False if one is unfit, or they are out of order. */
static bool read_messages(cgw_text attached, cgw_peer_page *page)
{
    uint64_t last = 0;
    for (cgw_message *message; attached.len; last = message->sequence) {
        if (!(message = cgw_wire_read_message(&attached)))
            return false;
        page->messages = cgw_grow(page->messages, page->count, sizeof(cgw_message *));
        page->messages[page->count++] = message;
        if (message->sequence <= last)
            return false;
    }
    return true;
}

/* False if this peer will not do. */
static bool take_page(cgw_fill *self, cgw_record record)
{
    cgw_peer_page page = {.after = (uint64_t)cgw_wire_number(record.json, "after"),
                          .recovered = cgw_wire_number(record.json, "recovered"),
                          .seen = (uint64_t)cgw_wire_number(record.json, "seen"),
                          .gap_sequence = (uint64_t)cgw_wire_number(record.json, "gap"),
                          .whole_since_ms = cgw_wire_number(record.json, "whole_since"),
                          .read_ms = cgw_wire_number(record.json, "time")};
    uint64_t continuity = cgw_wire_hex(record.json, "continuity");
    bool is_sound = continuity && (!self->has_page || continuity == self->continuity) &&
                    read_messages(record.attached, &page);
    cgw_splice *splice = self->order.splice;
    is_sound = is_sound &&
               (self->is_joined ? cgw_splice_add_latest(splice, &page)
                                : cgw_splice_add_page(splice, &page, self->fills->cluster->now->wall_ms));
    self->has_page = true;
    self->continuity = continuity;
    self->through = (uint64_t)cgw_wire_number(record.json, "through");
    self->taken += (int64_t)page.count;
    for (size_t i = 0; i < page.count; i++)
        cgw_message_unref(page.messages[i]);
    free(page.messages);
    return is_sound;
}

void cgw_fills_read_page(cgw_fills *fills, uint64_t peer, cgw_record record)
{
    uint64_t ticket = (uint64_t)cgw_wire_number(record.json, "ticket");
    cgw_fill *self = cgw_map_get(&fills->reading, CGW_KEY(ticket));
    if (!self || self->tried[self->tried_count - 1] != peer)
        return;
    end_read(self);
    self->met_other_meaning |= cgw_wire_is(record.json, "refused", "meaning");
    wait_for(self, 0);
    if (!take_page(self, record)) {
        leave_peer(self);
        return;
    }
    if (!cgw_wire_number(record.json, "end"))
        return;
    bool had_joined = self->is_joined;
    self->is_joined = had_joined || cgw_splice_try_to_join(self->order.splice);
    if (!self->is_joined)
        wait_for(self, POLL_MS);
    else if (had_joined || !self->order.has_latest || !cgw_splice_wants_latest(self->order.splice))
        finish(self, NULL);
    else
        self->through = 0;
}

cgw_fill *cgw_fill_start(cgw_cluster *cluster, const cgw_fill_order *order)
{
    const cgw_cluster_config *settings = &cluster->config->cluster;
    cgw_fill *self = CGW_NEW(cgw_fill);
    *self = (cgw_fill){cluster->fills,
                       *order,
                       cgw_strdup(order->route),
                       *order->start,
                       cgw_cluster_now_ms(cluster) + settings->warm_up_ms,
                       .timer.fire = go_on};
    wait_for(self, 0);
    return self;
}

cgw_fills *cgw_fills_new(cgw_cluster *cluster)
{
    cgw_fills *self = CGW_NEW(cgw_fills);
    self->cluster = cluster;
    cgw_list_init(&self->line);
    return self;
}

void cgw_fills_free(cgw_fills *self)
{
    cgw_map_free(&self->reading);
    free(self);
}
