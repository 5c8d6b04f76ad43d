#include "protocol/stomp/delivery.h"

#include "base/hash.h"
#include "base/json.h"
#include "core/outbox.h"
#include "protocol/stomp/message.h"

/* Writes what differs from one subscriber to the next. */
static cgw_output *begin_message(cgw_stomp_client *client, const char *id, cgw_text destination)
{
    cgw_output *output = &client->ref.host->output;
    output->wants_deflated = client->ref.takes_deflated;
    cgw_buf_puts(&output->text, "MESSAGE\n");
    cgw_stomp_write_header(&output->text, client->version, "subscription", cgw_text_of(id));
    cgw_stomp_write_header(&output->text, client->version, "destination", destination);
    return output;
}

static cgw_output *begin_for(cgw_stomp_client *client, const cgw_stomp_subscription *subscription,
                             cgw_text destination, uint64_t delivery)
{
    cgw_output *output = begin_message(client, subscription->id, destination);
    if (subscription->ack != CGW_STOMP_ACK_AUTO && client->version == CGW_STOMP_1_2) {
        cgw_buf_puts(&output->text, "ack:" CGW_STOMP_DELIVERY);
        cgw_buf_number(&output->text, delivery);
        cgw_buf_putc(&output->text, '\n');
    }
    return output;
}

static void end_message(cgw_stomp_client *client, cgw_output *output)
{
    cgw_outbox_send(client->ref.session, cgw_stomp_encoder(client->version), output, 0);
    cgw_stomp_write(client);
}

static bool holds_id(const cgw_stomp_subscriptions *all, uint64_t hash)
{
    for (uint32_t i = 0; i < all->count; i++)
        for (uint32_t place = 0; place < all->at[i].subscription->unacked_count; place++)
            if (all->at[i].subscription->unacked[place].message_id == hash)
                return true;
    return false;
}

/* Writes its message-id. Before 1.2 an ACK has only that, and a producer may give two messages the same. */
static void await_ack(cgw_stomp_client *client, cgw_stomp_subscription *subscription,
                      const cgw_message *message, cgw_buf *out)
{
    CGW_AUTO_BUF(made_up);
    cgw_text id = cgw_stomp_message_id(message);
    if (!id.len || (client->version != CGW_STOMP_1_2 && holds_id(&client->subscriptions, cgw_hash(id)))) {
        cgw_buf_puts(&made_up, CGW_STOMP_DELIVERY);
        cgw_buf_number(&made_up, message->delivery);
        id = cgw_buf_text(&made_up);
    }
    cgw_stomp_write_header(out, client->version, "message-id", id);
    subscription->unacked =
        cgw_grow(subscription->unacked, subscription->unacked_count, sizeof(cgw_stomp_unacked));
    subscription->unacked[subscription->unacked_count++] =
        (cgw_stomp_unacked){message->delivery, cgw_hash(id)};
}

static void send_message(cgw_stomp_client *client, cgw_stomp_subscription *subscription,
                         const cgw_message *message, cgw_buf *spelt)
{
    cgw_text destination = cgw_text_of(
        subscription->spelling == CGW_STOMP_BY_CHANNEL ? message->channel : subscription->destination);
    if (subscription->spelling == CGW_STOMP_BY_ADDRESS) {
        spelt->len = 0;
        if (!cgw_stomp_spell(cgw_stomp_config(client), subscription->destination, message->channel, spelt)) {
            cgw_outbox_skip(client->ref.session);
            return;
        }
        destination = cgw_buf_text(spelt);
    }
    if (message->delivery &&
        subscription->ack == CGW_STOMP_ACK_AUTO) { /* a reload brought `confirm: manual` */
        cgw_stomp_fail(client, CGW_STOMP_NEEDS_ACKS, subscription->destination);
        return;
    }
    cgw_output *output = begin_for(client, subscription, destination, message->delivery);
    if (message->delivery)
        await_ack(client, subscription, message, &output->text);
    if (subscription->is_unrecovered)
        cgw_buf_puts(&output->text, "recovered:false\n");
    subscription->is_unrecovered = false;
    end_message(client, output);
}

/* Returns whether the client has any subscription to notices. `rest` is the shared part of the MESSAGE. */
static bool tell_listeners(cgw_stomp_client *client, const cgw_output *rest)
{
    bool is_heard = false;
    for (uint32_t i = 0; i < client->subscriptions.count; i++) {
        const cgw_stomp_subscription *subscription = client->subscriptions.at[i].subscription;
        if (strcmp(subscription->destination, CGW_NOTICE_CHANNEL) != 0)
            continue;
        cgw_output_append(begin_for(client, subscription, CGW_TEXT(CGW_NOTICE_CHANNEL), 0), rest);
        cgw_stomp_write(client);
        is_heard = true;
    }
    return is_heard;
}

static cgw_status loss_in(cgw_text notice)
{
    cgw_text event = cgw_json_member(notice, "event");
    if (cgw_json_string_is(event, CGW_TEXT("revoked")))
        return (cgw_status){403, "the subscription was revoked"};
    if (cgw_json_string_is(event, CGW_TEXT("gap")) || cgw_text_is(cgw_json_member(notice, "gap"), "true"))
        return (cgw_status){503, "there is a gap so messages may have been missed"};
    return CGW_OK;
}

static char *string_in(cgw_text object, const char *name)
{
    cgw_buf text = {0};
    return cgw_json_unquote(&text, cgw_json_member(object, name)) ? cgw_buf_take(&text) : NULL;
}

static void send_notice(cgw_stomp_client *client, const cgw_message *notice)
{
    cgw_status loss = loss_in(notice->data);
    CGW_AUTO_FREE char *channel = string_in(notice->data, "channel");
    cgw_output rest = {0};
    cgw_outbox_send(client->ref.session, cgw_stomp_encoder(client->version), &rest, 0);
    if (!tell_listeners(client, &rest) && loss.code)
        cgw_stomp_fail(client, loss, channel);
    cgw_output_free(&rest);
}

/* A reply that comes later is dropped, where a broker would have delivered it. */
static void send_time_out(cgw_stomp_client *client, const cgw_message *failure)
{
    cgw_text correlation_id = cgw_json_member(failure->reply_id, "correlation-id");
    CGW_AUTO_BUF(data);
    cgw_buf_printf(&data, "{\"event\":\"unanswered\",\"channel\":\"%s\"", failure->channel);
    if (correlation_id.at)
        cgw_buf_printf(&data, ",\"correlation-id\":%.*s", (int)correlation_id.len, correlation_id.at);
    cgw_buf_putc(&data, '}');
    cgw_message *notice = cgw_message_new(&(cgw_draft){CGW_NOTICE_CHANNEL, cgw_buf_text(&data)});
    cgw_output rest = {0};
    cgw_stomp_encoder(client->version)(&rest, notice);
    if (!tell_listeners(client, &rest))
        cgw_stomp_fail(client, failure->failure, failure->channel);
    cgw_output_free(&rest);
    cgw_message_unref(notice);
}

/* On Classic a page subscribes to its temporary queue. On RabbitMQ it must not, and the name is the id. */
static void send_reply(cgw_stomp_client *client, const cgw_message *reply)
{
    CGW_AUTO_FREE char *reply_to = string_in(reply->reply_id, "reply-to");
    CGW_AUTO_FREE char *correlation_id = string_in(reply->reply_id, "correlation-id");
    const cgw_stomp_subscription *subscription = cgw_stomp_by_destination(&client->subscriptions, reply_to);
    bool is_awaited = subscription || cgw_stomp_is_temporary(reply_to);
    if (is_awaited && reply->failure.code)
        send_time_out(client, reply);
    if (!is_awaited || reply->failure.code) {
        cgw_outbox_skip(client->ref.session);
        return;
    }
    cgw_output *output = subscription ? begin_for(client, subscription, cgw_text_of(reply_to), 0)
                                      : begin_message(client, reply_to, cgw_text_of(reply_to));
    if (correlation_id)
        cgw_stomp_write_header(&output->text, client->version, "correlation-id", cgw_text_of(correlation_id));
    end_message(client, output);
}

void cgw_stomp_deliver(cgw_stomp_client *client)
{
    cgw_session *session = client->ref.session;
    CGW_AUTO_BUF(spelt);
    while (!client->ref.busy && !client->is_closing && cgw_outbox_count(session, CGW_WAITING)) {
        uint32_t tag;
        const cgw_message *message = cgw_outbox_next(session, &tag);
        cgw_stomp_subscription *subscription = cgw_stomp_by_tag(&client->subscriptions, tag);
        if (subscription && subscription->is_starting)
            return;
        if (subscription)
            send_message(client, subscription, message, &spelt);
        else if (tag)
            cgw_outbox_skip(session);
        else if (message->reply_id.len)
            send_reply(client, message);
        else
            send_notice(client, message);
    }
}
