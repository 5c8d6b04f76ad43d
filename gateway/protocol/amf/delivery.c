#include "protocol/amf/delivery.h"

#include "base/json.h"
#include "core/outbox.h"
#include "protocol/amf/message.h"
#include "protocol/amf/subtopic.h"

/* One poll is out at a time, so one number serves. */
enum { BATCH = 1 };

#define LENGTH_UNKNOWN "00000000\r\n"

cgw_amf_frame cgw_amf_begin_frame(cgw_output *out)
{
    cgw_buf_puts(&out->text, LENGTH_UNKNOWN);
    return (cgw_amf_frame){out->text.len - strlen("\r\n"), cgw_output_size(out)};
}

void cgw_amf_end_frame(cgw_output *out, cgw_amf_frame frame)
{
    for (size_t len = cgw_output_size(out) - frame.start; len; len >>= 4)
        out->text.at[--frame.digits_end] = "0123456789abcdef"[len & 0xf];
    cgw_buf_puts(&out->text, "\r\n");
}

static cgw_amf_frame begin(cgw_amf_batch *batch)
{
    batch->count++;
    return batch->is_stream ? cgw_amf_begin_frame(batch->out) : (cgw_amf_frame){0};
}

static void end(cgw_amf_batch *batch, cgw_amf_frame frame)
{
    if (batch->is_stream)
        cgw_amf_end_frame(batch->out, frame);
}

/* Without `shared`, it is the next of its session's outbox. */
static void add_message(const cgw_amf_client *client, cgw_amf_batch *batch, cgw_amf_subscription *to,
                        const cgw_message *message, const cgw_output *shared)
{
    const cgw_amf_uid *uid = client->is_small && to->has_uid ? &to->uid : NULL;
    int64_t time_ms = message->time_ms ? message->time_ms : client->host->now.wall_ms;
    cgw_amf_frame frame = begin(batch);
    cgw_amf_begin_delivery(&batch->out->text, uid);
    if (shared) {
        cgw_output_append(batch->out, shared);
    } else {
        bool needs_confirming = cgw_outbox_next_needs_confirming(to->session);
        to->has_unconfirmed |= needs_confirming;
        cgw_outbox_send(to->session, cgw_amf_encode, batch->out, needs_confirming ? BATCH : 0);
    }
    cgw_amf_end_delivery(&batch->out->text, uid, uid ? CGW_NO_TEXT : cgw_text_of(to->agent), time_ms);
    end(batch, frame);
}

static cgw_amf_head head_for(const cgw_amf_client *client, const cgw_amf_subscription *to)
{
    return (cgw_amf_head){cgw_text_of(to->agent), .time_ms = client->host->now.wall_ms};
}

static void add_fault(const cgw_amf_client *client, cgw_amf_batch *batch, const cgw_amf_subscription *to,
                      const char *code, cgw_status fault)
{
    cgw_amf_head head = head_for(client, to);
    cgw_amf_frame frame = begin(batch);
    cgw_amf_write_fault(batch->out, &head, code, fault, cgw_text_of(to->selection));
    end(batch, frame);
}

/* A multi-topic consumer keeps its other subtopics. */
static void revoke(cgw_amf_client *client, cgw_amf_batch *batch, uint32_t place, cgw_status reason)
{
    const cgw_amf_subscription *subscription = client->subscriptions[place];
    add_fault(client, batch, subscription, NULL, reason);
    if (!subscription->is_multi_topic) {
        cgw_amf_head head = head_for(client, subscription);
        cgw_amf_frame frame = begin(batch);
        cgw_amf_write_command(batch->out, &head, CGW_AMF_INVALIDATE, NULL);
        end(batch, frame);
    }
    cgw_amf_subscription_remove(client, place);
}

static bool is_starting(cgw_amf_client *client, const cgw_amf_subscription *subscription)
{
    if (subscription->starts_ms > client->host->now.ms)
        cgw_timer_hasten(client->host->timers, &client->timer, subscription->starts_ms);
    return subscription->starter || subscription->starts_ms > client->host->now.ms;
}

static bool is_about(const cgw_amf_subscription *subscription, const cgw_session *session, cgw_text channel)
{
    char name[CGW_CHANNEL_MAX + 2];
    cgw_amf_selection_name(subscription->selection, name);
    return subscription->session == session && cgw_json_string_is(channel, cgw_text_of(name));
}

/* False if the notice must wait for a consumer that it is about. */
static bool tell_of_loss(cgw_amf_client *client, cgw_amf_batch *batch, const cgw_session *session,
                         cgw_text notice)
{
    cgw_text event = cgw_json_member(notice, "event"), channel = cgw_json_member(notice, "channel");
    bool is_revoked = cgw_json_string_is(event, CGW_TEXT("revoked"));
    bool is_whole = is_revoked && !cgw_json_member(notice, "partial").at;
    if (!is_revoked && !cgw_json_string_is(event, CGW_TEXT("gap")) &&
        !cgw_text_is(cgw_json_member(notice, "gap"), "true"))
        return true;
    for (uint32_t i = 0; i < client->subscription_count; i++)
        if (is_about(client->subscriptions[i], session, channel) &&
            is_starting(client, client->subscriptions[i]))
            return false;
    for (uint32_t i = client->subscription_count; i--;) {
        if (!is_about(client->subscriptions[i], session, channel))
            continue;
        if (is_whole)
            revoke(client, batch, i, (cgw_status){403, "the subscription was revoked"});
        else if (is_revoked)
            add_fault(client, batch, client->subscriptions[i], NULL,
                      (cgw_status){403, "a part of it was revoked"});
        else
            add_fault(client, batch, client->subscriptions[i], "Server.Gap",
                      (cgw_status){503, "messages may have been missed"});
    }
    return true;
}

/* A notice, or the reply to a Producer's request, is for each consumer of its channel. */
static bool take_untagged(cgw_amf_client *client, cgw_amf_batch *batch, cgw_session *session,
                          const cgw_message *next)
{
    if (!next->reply_id.len && !tell_of_loss(client, batch, session, next->data))
        return false;
    cgw_message *message = cgw_message_ref((cgw_message *)next);
    cgw_output shared = {0};
    cgw_outbox_send(session, cgw_amf_encode, &shared, 0);
    for (uint32_t i = 0; i < client->subscription_count; i++) {
        cgw_amf_subscription *to = client->subscriptions[i];
        if (strcmp(to->selection, message->channel) != 0)
            continue;
        if (message->failure.code)
            add_fault(client, batch, to, NULL, message->failure);
        else
            add_message(client, batch, to, message, &shared);
    }
    cgw_output_free(&shared);
    cgw_message_unref(message);
    return true;
}

/* Where a multi-topic consumer's subtopics overlap, the first of them has the message. */
static bool wants(const cgw_amf_client *client, const cgw_amf_subscription *to, const char *channel)
{
    for (cgw_amf_subscription **earlier = client->subscriptions; to->is_multi_topic && *earlier != to;
         earlier++)
        if ((to->has_wildcard || (*earlier)->has_wildcard) && (*earlier)->session == to->session &&
            strcmp((*earlier)->agent, to->agent) == 0 &&
            cgw_amf_selection_takes((*earlier)->selection, channel))
            return false;
    return !to->has_wildcard || cgw_amf_selection_takes(to->selection, channel);
}

static uint32_t place_of(const cgw_amf_client *client, const cgw_amf_subscription *subscription)
{
    uint32_t place = 0;
    while (client->subscriptions[place] != subscription)
        place++;
    return place;
}

/* False if the next delivery must wait. */
static bool take_next(cgw_amf_client *client, cgw_amf_batch *batch, cgw_session *session)
{
    uint32_t tag;
    const cgw_message *message = cgw_outbox_next(session, &tag);
    if (!tag)
        return take_untagged(client, batch, session, message);
    cgw_amf_subscription *to = cgw_amf_subscription_find(client, tag);
    if (!to) {
        cgw_outbox_skip(session);
        return true;
    }
    bool is_for_poll = cgw_outbox_next_needs_confirming(session);
    if (is_starting(client, to) || (batch->agent && strcmp(batch->agent, to->agent) != 0))
        return false;
    if (message->delivery || (is_for_poll && to->endpoint == CGW_AMF_STREAMING)) /* after a reload */
        revoke(client, batch, place_of(client, to), CGW_AMF_CANNOT_CONFIRM);
    else if (is_for_poll && batch->is_stream)
        return false;
    else if (is_for_poll || wants(client, to, message->channel))
        add_message(client, batch, to, message, NULL);
    else
        cgw_outbox_skip(session);
    return true;
}

void cgw_amf_deliver(cgw_amf_client *client, cgw_amf_batch *batch)
{
    for (unsigned slot = 0; slot < CGW_AMF_SESSIONS; slot++) {
        cgw_session *session = client->sessions[slot];
        size_t full = cgw_output_size(batch->out) + CGW_OUTPUT_FULL;
        bool took_any = false;
        while (session && cgw_outbox_count(session, CGW_WAITING) && cgw_output_size(batch->out) < full &&
               take_next(client, batch, session))
            took_any = true;
        if (took_any && cgw_session_is_replaying(session))
            cgw_session_wake(session); /* which asks for the next page */
    }
}

void cgw_amf_confirm(cgw_amf_client *client)
{
    for (unsigned slot = 0; slot < CGW_AMF_SESSIONS; slot++) {
        if (!client->sessions[slot])
            continue;
        cgw_outbox_confirm(client->sessions[slot], BATCH);
        cgw_session_set_away(client->sessions[slot], false);
    }
    for (uint32_t i = 0; i < client->subscription_count; i++)
        client->subscriptions[i]->has_unconfirmed = false;
}
