#include "router/topic_source.h"

#include "router/inbound.h"

typedef struct {
    cgw_source source;
    bool certain;
    cgw_stream_position stream;
} topic;

bool cgw_topic_is_certain(const cgw_terminus *terminus)
{
    return terminus->kind != CGW_TERMINUS_QUEUE && !cgw_address_has_wildcard(terminus->address);
}

/* Several channels may share a link on demand, and each needs a message of its own. */
static void fan_out(topic *self, cgw_draft *draft, const char *standing_channel)
{
    const cgw_mapping *mapping = self->source.owner->route->mapping;
    cgw_message *message = NULL;
    CGW_LIST_EACH (cgw_subscriber, subscriber, &self->source.subscribers, in_source) {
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
        cgw_subscriber_offer(subscriber, message);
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

cgw_source *cgw_topic_source_open(cgw_route_state *state, const cgw_terminus *terminus)
{
    static const cgw_source_kind kind = {{up, down, cgw_source_full_window, receive, gap},
                                         sizeof(cgw_subscriber)};
    topic *self = cgw_source_new(sizeof *self, &kind, state);
    self->certain = cgw_topic_is_certain(terminus);
    self->source.consumer.stream = &self->stream;
    cgw_source_open_receiver(&self->source, terminus);
    return &self->source;
}
