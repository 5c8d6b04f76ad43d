#include "router/topic_source.h"

#include "router/inbound.h"

typedef struct {
    cgw_source source;
    bool certain;
    cgw_stream_position stream;
    cgw_map groups; /* by `values` */
} topic;

/* Channels that differ in a {headers.NAME} share a link on demand, and there is no bound on how many. So its
 * subscribers are grouped, and a message visits only those that it is for. */
typedef struct {
    cgw_buf values; /* of those headers, each with its NUL */
    cgw_list members;
} group;

typedef struct {
    cgw_subscriber subscriber;
    group *group; /* NULL on a standing link */
    cgw_list in_group;
} member;

bool cgw_topic_is_certain(const cgw_terminus *terminus)
{
    return terminus->kind != CGW_TERMINUS_QUEUE && !cgw_address_has_wildcard(terminus->address);
}

/* Those that `channel` stands for, or with NULL those of the message that was decoded last. */
static cgw_buf header_values(cgw_source *source, const char *channel)
{
    const cgw_mapping *mapping = source->owner->route->mapping;
    cgw_values *headers = cgw_inbound_headers(source);
    cgw_buf values = {0};
    const char *name;
    for (size_t i = 0; (name = cgw_mapping_header(mapping, i)); i++) {
        CGW_AUTO_FREE char *variable = cgw_format("headers.%s", name);
        char segment[CGW_CHANNEL_MAX + 1];
        const char *value = channel ? NULL : headers->find(headers, variable);
        if (channel && cgw_mapping_variable(mapping, channel, variable, segment))
            value = segment;
        cgw_buf_puts(&values, value ? value : "");
        cgw_buf_putc(&values, '\0');
    }
    return values;
}

static void joined(cgw_subscriber *subscriber)
{
    if (!subscriber->channel)
        return;
    topic *self = (topic *)subscriber->source;
    member *one = (member *)subscriber;
    cgw_buf values = header_values(&self->source, subscriber->channel);
    if ((one->group = cgw_map_get(&self->groups, cgw_buf_text(&values)))) {
        cgw_buf_free(&values);
    } else {
        one->group = CGW_NEW(group);
        one->group->values = values;
        cgw_list_init(&one->group->members);
        cgw_map_put(&self->groups, cgw_buf_text(&one->group->values), one->group);
    }
    cgw_list_append(&one->group->members, &one->in_group);
}

static void leaving(cgw_subscriber *subscriber, uint64_t sent_through)
{
    (void)sent_through;
    member *one = (member *)subscriber;
    cgw_list_remove(&one->in_group);
    if (!one->group || !cgw_list_is_empty(&one->group->members))
        return;
    cgw_map_remove(&((topic *)subscriber->source)->groups, cgw_buf_text(&one->group->values));
    cgw_buf_free(&one->group->values);
    free(one->group);
}

static void closing(cgw_source *source)
{
    CGW_LIST_EACH (cgw_subscriber, subscriber, &source->subscribers, in_source)
        leaving(subscriber, 0);
    cgw_map_free(&((topic *)source)->groups);
}

/* For a message that no worker is offered. */
static void count_unheard(const cgw_source *source)
{
    if (source->owner->route->recipient)
        cgw_count(&source->owner->stats->lost[CGW_LOSS_NO_SESSION], 1);
}

static void fan_out_standing(topic *self, cgw_draft *draft, const char *channel)
{
    draft->channel = channel;
    cgw_message *message = cgw_message_new(draft);
    cgw_source_seek_recipient(&self->source, message, &self->source.subscribers);
    CGW_LIST_EACH (cgw_subscriber, subscriber, &self->source.subscribers, in_source)
        cgw_subscriber_offer(subscriber, message);
    cgw_message_unref(message);
}

/* Even a group may have several channels, and each needs a message of its own. */
static void fan_out_on_demand(topic *self, cgw_draft *draft)
{
    cgw_buf values = header_values(&self->source, NULL);
    const group *found = cgw_map_get(&self->groups, cgw_buf_text(&values));
    cgw_buf_free(&values);
    if (!found) {
        count_unheard(&self->source);
        return;
    }
    const cgw_mapping *mapping = self->source.owner->route->mapping;
    cgw_message *message = NULL;
    CGW_LIST_EACH (member, one, &found->members, in_group) {
        draft->channel = one->subscriber.channel;
        if (!cgw_mapping_headers_agree(mapping, draft->channel, cgw_inbound_headers(&self->source)))
            continue;
        if (!message || strcmp(message->channel, draft->channel) != 0) {
            cgw_message_unref(message);
            message = cgw_message_new(draft);
            cgw_source_seek_recipient(&self->source, message, &found->members);
        }
        cgw_subscriber_offer(&one->subscriber, message);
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
        if (!channel)
            fan_out_on_demand(self, &draft);
        for (; channel; channel = cgw_inbound_next_channel(source))
            fan_out_standing(self, &draft, channel);
    } else {
        count_unheard(source);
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
                                         sizeof(member),
                                         .joined = joined,
                                         .leaving = leaving,
                                         .closing = closing};
    topic *self = cgw_source_new(sizeof *self, &kind, state);
    self->certain = cgw_topic_is_certain(terminus);
    self->source.consumer.stream = &self->stream;
    cgw_source_open_receiver(&self->source, terminus);
    return &self->source;
}
