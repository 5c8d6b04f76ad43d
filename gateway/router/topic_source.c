#include "router/topic_source.h"

#include "router/inbound.h"

typedef struct {
    cgw_tap tap;
    bool certain;
    cgw_stream_position stream;
    cgw_timer room_timer;
} topic;

bool cgw_topic_is_certain(const cgw_terminus *terminus)
{
    return terminus->kind != CGW_TERMINUS_QUEUE && !cgw_address_has_wildcard(terminus->address);
}

bool cgw_topic_catch_up(cgw_tap *tap)
{
    bool all = true;
    CGW_LIST_EACH (link, &tap->feeders) {
        cgw_feeder *feeder = CGW_OWNER(link, cgw_feeder, in_tap);
        if (feeder->skipped && !cgw_feeder_catch_up(feeder))
            all = false;
    }
    return all;
}

static void poll_room(cgw_timer *timer)
{
    topic *self = CGW_OWNER(timer, topic, room_timer);
    if (!cgw_topic_catch_up(&self->tap))
        cgw_router_after(self->tap.lane->router, timer, CGW_ROOM_POLL_MS);
}

static void offer(topic *self, cgw_feeder *feeder, cgw_message *message)
{
    if (!cgw_feeder_offer(feeder, message))
        cgw_router_after(self->tap.lane->router, &self->room_timer, CGW_ROOM_POLL_MS);
}

/* Several channels may share a link on demand, and each needs a message of its own. */
static void fan_out(topic *self, cgw_draft *draft, const char *standing_channel)
{
    const cgw_mapping *mapping = self->tap.lane->route->mapping;
    cgw_message *message = NULL;
    CGW_LIST_EACH (link, &self->tap.feeders) {
        cgw_feeder *feeder = CGW_OWNER(link, cgw_feeder, in_tap);
        if (!standing_channel) {
            if (!cgw_mapping_headers_agree(mapping, feeder->channel, cgw_intake_headers(&self->tap)))
                continue;
            if (message && strcmp(message->channel, feeder->channel) != 0) {
                cgw_message_release(message);
                message = NULL;
            }
        }
        draft->channel = standing_channel ? standing_channel : feeder->channel;
        if (!message)
            message = cgw_message_new(draft);
        offer(self, feeder, message);
    }
    cgw_message_release(message);
}

static void receive(cgw_consumer *consumer, cgw_arrival *arrival)
{
    topic *self = (topic *)consumer;
    cgw_tap *tap = &self->tap;
    cgw_count(&tap->lane->stats->received, 1);
    if (!cgw_list_is_empty(&tap->feeders)) {
        const char *channel = NULL;
        cgw_draft draft;
        if (!cgw_intake_decode(tap, arrival))
            return;
        if (tap == tap->lane->standing && !(channel = cgw_intake_channel(tap, arrival, self->certain)))
            return;
        if (!cgw_intake_draft(tap, arrival, &draft))
            return;
        do
            fan_out(self, &draft, channel);
        while (channel && (channel = cgw_intake_next_channel(tap)));
    }
    cgw_tap_settle(tap, arrival->receipt, CGW_SETTLE_ACCEPT);
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    cgw_tap *tap = (cgw_tap *)consumer;
    if (tap == tap->lane->standing)
        atomic_store(&cgw_stats.attached, true);
    cgw_tap_set_up(tap, !attachment->resumed);
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    cgw_tap_set_down((cgw_tap *)consumer, fault);
}

static void gap(cgw_consumer *consumer)
{
    cgw_tap_tell_gap((cgw_tap *)consumer);
}

static int room(cgw_consumer *consumer)
{
    (void)consumer;
    return CGW_CREDIT_WINDOW;
}

static void closing(cgw_tap *tap)
{
    cgw_timer_cancel(&tap->lane->router->timers, &((topic *)tap)->room_timer);
}

cgw_tap *cgw_topic_open(cgw_lane *lane, const cgw_terminus *terminus)
{
    static const cgw_tap_kind kind = {{up, down, room, receive, gap}, sizeof(cgw_feeder), .closing = closing};
    topic *self = CGW_NEW(topic);
    self->certain = cgw_topic_is_certain(terminus);
    self->room_timer.fire = poll_room;
    cgw_tap_init(&self->tap, &kind, lane);
    self->tap.consumer.stream = &self->stream;
    cgw_tap_open_inlet(&self->tap, terminus);
    return &self->tap;
}
