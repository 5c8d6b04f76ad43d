#include "protocol/amf/push.h"

#include "base/alloc.h"
#include "core/outbox.h"
#include "protocol/amf/delivery.h"
#include "protocol/amf/writer.h"

#define NOT_SUBSCRIBED "Server.Processing.NotSubscribed"

/* Its id is what a client names to close it. With one stream for each client, a constant would do, but a late
 * close must not end the next stream. */
static char *stream_id(const cgw_transport_ref *stream)
{
    return cgw_format("%llx", (unsigned long long)stream->id);
}

static cgw_amf_request *take_poll(cgw_amf_client *client)
{
    cgw_amf_request *poll = (cgw_amf_request *)client->poll;
    client->poll = NULL;
    cgw_timer_cancel(client->host->timers, &poll->timer);
    return poll;
}

static void end_stream(cgw_amf_client *client)
{
    cgw_transport_ref *stream = client->stream;
    client->stream = NULL;
    cgw_output last = {.last = true};
    cgw_buf_puts(&last.text, "0\r\n");
    cgw_transport_ref_send(stream, &last);
    cgw_output_free(&last);
}

/* False if it had nothing to answer with. A consumer's own poll is answered by an acknowledgement. */
static bool answer_poll(cgw_amf_request *poll, cgw_amf_client *client)
{
    cgw_output messages = {0}, body = {0};
    bool is_consumers = !poll->call->is_new_agent;
    cgw_amf_batch batch = {&messages, false, is_consumers ? cgw_buf_string(&poll->call->agent) : NULL};
    cgw_amf_deliver(client, &batch);
    if (!batch.count)
        return false;
    if (client->poll == &poll->ref)
        take_poll(client);
    cgw_amf_begin_array(&body.text, batch.count);
    cgw_output_append(&body, &messages);
    cgw_output_free(&messages);
    (is_consumers ? cgw_amf_acknowledge : cgw_amf_synchronize)(poll, &body);
    cgw_output_free(&body);
    return true;
}

static void push_to_stream(cgw_amf_client *client)
{
    cgw_output *out = &client->host->output;
    for (bool has_more = true; has_more && !client->stream->busy;) {
        cgw_amf_batch batch = {out, true};
        cgw_amf_deliver(client, &batch);
        has_more = cgw_output_size(out) >= CGW_OUTPUT_FULL;
        if (batch.count)
            cgw_transport_ref_send(client->stream, out);
    }
}

static void flush(cgw_session *session)
{
    cgw_amf_client *client = cgw_amf_client_of(session);
    if (client->stream)
        push_to_stream(client);
    for (unsigned slot = 0; client->stream && client->stream->busy && slot < CGW_AMF_SESSIONS; slot++)
        if (client->sessions[slot] && cgw_outbox_count(client->sessions[slot], CGW_WAITING))
            client->stream->session = client->sessions[slot]; /* to be flushed once it has written the rest */
    if (client->poll)
        answer_poll((cgw_amf_request *)client->poll, client);
}

static void prefetch(cgw_session *session)
{
    const cgw_amf_client *client = cgw_amf_client_of(session);
    if (client->stream)
        cgw_transport_ref_prefetch(client->stream);
}

static cgw_status status_of(cgw_end_reason reason)
{
    switch (reason) {
    case CGW_END_TOKEN_EXPIRED:
        return (cgw_status){401, "the token has expired"};
    case CGW_END_REVOKED:
        return (cgw_status){401, "the token was revoked"};
    case CGW_END_QUEUE_FULL:
    case CGW_END_TOTAL_QUEUED:
        return (cgw_status){503, "the client was too far behind and has missed messages"};
    case CGW_END_DRAINED:
        return (cgw_status){503, "the gateway is stopping"};
    default:
        return (cgw_status){503, "the session has ended"};
    }
}

/* Flex answers a poll's fault, and the end of its stream, by connecting and subscribing again. */
static bool ended(cgw_session *session, cgw_end_reason reason)
{
    cgw_amf_client *client = cgw_amf_client_of(session);
    if (!client)
        return false;
    bool had_consumers = cgw_amf_client_detach(client, session);
    bool is_gone = !cgw_amf_client_session(client);
    if (client->stream && client->stream->session == session)
        client->stream->session = cgw_amf_client_session(client);
    if (!had_consumers && !is_gone)
        return false;
    client->in_step = 0;
    if (client->stream) {
        cgw_transport_ref_note_end(client->stream, reason);
        end_stream(client);
    }
    cgw_amf_request *poll = client->poll ? take_poll(client) : NULL;
    if (is_gone)
        cgw_amf_client_free(client);
    else
        cgw_amf_client_touch(client);
    if (poll)
        cgw_amf_refuse(poll, NULL, status_of(reason));
    return false;
}

const cgw_session_handler cgw_amf_session_handler = {
    .data_size = sizeof(cgw_amf_client *),
    .flush = flush,
    .ended = ended,
    .prefetch = prefetch,
    .gets_all_notices = true,
    .needs_acks = "a Flex client cannot acknowledge each message as this route requires",
};

static void time_out(cgw_timer *timer)
{
    cgw_amf_request *poll = CGW_OWNER(timer, cgw_amf_request, timer);
    cgw_amf_acknowledge(take_poll(cgw_amf_request_client(poll)), NULL);
}

static void hold(cgw_amf_request *poll, cgw_amf_client *client)
{
    cgw_amf_request *earlier = client->poll ? take_poll(client) : NULL;
    const cgw_config *config = cgw_session_manager_config(client->host->manager);
    client->poll = &poll->ref;
    poll->timer.fire = time_out;
    cgw_timer_set(client->host->timers, &poll->timer, client->host->now.ms + config->session.timeout_ms);
    cgw_amf_client_touch(client);
    if (!earlier)
        return;
    /* It may be of another channel, which must go on polling, but not at once. */
    cgw_buf_puts(&earlier->call->reply_headers, ",\"DSPollWait\":3000");
    cgw_amf_acknowledge(earlier, NULL);
}

void cgw_amf_poll(cgw_amf_request *request, cgw_amf_client *client)
{
    cgw_amf_endpoint endpoint = request->opening.endpoint;
    if (endpoint == CGW_AMF_STREAMING) {
        cgw_amf_refuse(request, "Server.PollNotSupported",
                       (cgw_status){400, "this endpoint streams and takes no poll"});
        return;
    }
    if (!client || !(client->in_step & 1U << endpoint)) {
        if (client)
            client->in_step |= 1U << endpoint;
        cgw_amf_refuse(request, NOT_SUBSCRIBED,
                       (cgw_status){404, "the session has ended so subscribe again"});
        return;
    }
    cgw_amf_confirm(client);
    if (answer_poll(request, client))
        return;
    if (endpoint == CGW_AMF_LONG_POLLING && request->count == 1 && request->call->is_new_agent &&
        !cgw_json_member(request->call->headers, "DSSuppressPollWait").at)
        hold(request, client);
    else
        cgw_amf_acknowledge(request, NULL);
}

void cgw_amf_open_stream(cgw_amf_request *request)
{
    cgw_amf_client *client = cgw_amf_request_client(request);
    if (!client || !(client->in_step & 1U << CGW_AMF_STREAMING)) {
        cgw_transport_ref_refuse(&request->ref, (cgw_status){400, "this DSId has no session; ping first"});
        return;
    }
    if (client->stream)
        end_stream(client);
    client->stream = &request->ref;
    client->used |= 1U << CGW_AMF_STREAMING;
    cgw_amf_client_touch(client);
    free(request->http); /* an idle stream should be small */
    request->http = NULL;

    CGW_AUTO_FREE char *id = stream_id(client->stream);
    cgw_output body = {0}, *out = &client->host->output;
    cgw_amf_write_string(&body.text, cgw_text_of(id));
    cgw_amf_frame frame = cgw_amf_begin_frame(out);
    cgw_amf_write_acknowledge(
        out, &(cgw_amf_head){.correlation_id = CGW_TEXT("open"), .time_ms = client->host->now.wall_ms},
        &body);
    cgw_amf_end_frame(out, frame);
    cgw_output_free(&body);
    cgw_transport_ref_send(client->stream, out);
    cgw_amf_client_wake(client);
}

void cgw_amf_close_stream(cgw_amf_request *request)
{
    cgw_amf_client *client = cgw_amf_request_client(request);
    CGW_AUTO_FREE char *id = client && client->stream ? stream_id(client->stream) : NULL;
    if (id && cgw_text_is(request->bodies.rest, id)) {
        end_stream(client);
        cgw_amf_client_touch(client);
    }
    cgw_transport_ref_send(&request->ref, &request->ref.host->output);
}

void cgw_amf_release(cgw_amf_client *client, cgw_amf_endpoint endpoint)
{
    if (client->stream && endpoint == CGW_AMF_STREAMING)
        end_stream(client);
    if (client->poll && endpoint == CGW_AMF_LONG_POLLING)
        cgw_amf_acknowledge(take_poll(client), NULL);
}

void cgw_amf_push_closed(cgw_amf_request *request)
{
    cgw_amf_client *client = cgw_amf_request_client(request);
    if (!client || (client->stream != &request->ref && client->poll != &request->ref))
        return;
    if (client->poll == &request->ref)
        client->poll = NULL;
    else
        client->stream = NULL;
    cgw_amf_client_touch(client);
}
