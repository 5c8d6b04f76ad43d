#include "router/topic_source.h"

#include "router/inbound.h"

typedef struct {
    cgw_source source;
    bool certain;
    cgw_stream_position stream;
    cgw_timer room_timer;
} topic;

bool cgw_topic_is_certain(const cgw_terminus *terminus)
{
    return terminus->kind != CGW_TERMINUS_QUEUE && !cgw_address_has_wildcard(terminus->address);
}

bool cgw_source_catch_up_all(cgw_source *source)
{
    bool all = true;
    CGW_LIST_EACH (link, &source->subscribers) {
        cgw_source_subscriber *subscriber = CGW_OWNER(link, cgw_source_subscriber, in_source);
        if (subscriber->skipped && !cgw_subscriber_catch_up(subscriber))
            all = false;
    }
    return all;
}

static void poll_room(cgw_timer *timer)
{
    topic *self = CGW_OWNER(timer, topic, room_timer);
    if (!cgw_source_catch_up_all(&self->source))
        cgw_router_after(self->source.owner->router, timer, CGW_ROOM_POLL_MS);
}

static void offer(topic *self, cgw_source_subscriber *subscriber, cgw_message *message)
{
    if (!cgw_subscriber_offer(subscriber, message))
        cgw_router_after(self->source.owner->router, &self->room_timer, CGW_ROOM_POLL_MS);
}

/* Several channels may share a link on demand, and each needs a message of its own. */
static void fan_out(topic *self, cgw_draft *draft, const char *standing_channel)
{
    const cgw_mapping *mapping = self->source.owner->route->mapping;
    cgw_message *message = NULL;
    CGW_LIST_EACH (link, &self->source.subscribers) {
        cgw_source_subscriber *subscriber = CGW_OWNER(link, cgw_source_subscriber, in_source);
        if (!standing_channel) {
            if (!cgw_mapping_headers_agree(mapping, subscriber->channel, cgw_inbound_headers(&self->source)))
                continue;
            if (message && strcmp(message->channel, subscriber->channel) != 0) {
                cgw_message_unref(message);
                message = NULL;
            }
        }
        draft->channel = standing_channel ? standing_channel : subscriber->channel;
        if (!message)
            message = cgw_message_new(draft);
        offer(self, subscriber, message);
    }
    cgw_message_unref(message);
}

static void receive(cgw_consumer *consumer, cgw_inbound_message *inbound)
{
    topic *self = (topic *)consumer;
    cgw_source *source = &self->source;
    cgw_count(&source->owner->stats->received, 1);
    if (!cgw_list_is_empty(&source->subscribers)) {
        const char *channel = NULL;
        cgw_draft draft;
        if (!cgw_inbound_decode(source, inbound))
            return;
        if (source == source->owner->standing &&
            !(channel = cgw_inbound_channel(source, inbound, self->certain)))
            return;
        if (!cgw_inbound_draft(source, inbound, &draft))
            return;
        do
            fan_out(self, &draft, channel);
        while (channel && (channel = cgw_inbound_next_channel(source)));
    }
    cgw_source_settle(source, inbound->tag, CGW_SETTLE_ACCEPT);
}

static void up(cgw_consumer *consumer, const cgw_attachment *attachment)
{
    cgw_source *source = (cgw_source *)consumer;
    if (source == source->owner->standing)
        atomic_store(&cgw_stats.attached, true);
    cgw_source_set_up(source, !attachment->resumed);
}

static void down(cgw_consumer *consumer, const cgw_fault *fault)
{
    cgw_source_set_down((cgw_source *)consumer, fault);
}

static void gap(cgw_consumer *consumer)
{
    cgw_source_tell_gap((cgw_source *)consumer);
}

static int room(cgw_consumer *consumer)
{
    (void)consumer;
    return CGW_CREDIT_WINDOW;
}

static void closing(cgw_source *source)
{
    cgw_timer_cancel(&source->owner->router->timers, &((topic *)source)->room_timer);
}

cgw_source *cgw_topic_source_open(cgw_route_state *state, const cgw_terminus *terminus)
{
    static const cgw_source_kind kind = {
        {up, down, room, receive, gap}, sizeof(cgw_source_subscriber), .closing = closing};
    topic *self = CGW_NEW(topic);
    self->certain = cgw_topic_is_certain(terminus);
    self->room_timer.fire = poll_room;
    cgw_source_init(&self->source, &kind, state);
    self->source.consumer.stream = &self->stream;
    cgw_source_open_receiver(&self->source, terminus);
    return &self->source;
}
