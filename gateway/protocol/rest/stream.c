#include "base/alloc.h"
#include "core/admission.h"
#include "core/cursors.h"
#include "core/outbox.h"
#include "core/session.h"
#include "core/subscribe.h"
#include "protocol/names.h"
#include "protocol/rest/rest.h"
#include "protocol/sse.h"
#include "protocol/transport_ref.h"

typedef struct {
    cgw_transport_ref ref; /* its session is NULL until it is admitted, and once it has ended */
    cgw_encoder *encoder;
    cgw_buf cursors;      /* the event id */
    bool has_caught_up;   /* its replays are over, and all that they queued is sent */
    cgw_request *request; /* NULL once the stream is open */
    cgw_completion completion;
} sse_stream;

static sse_stream *stream_of(cgw_session *session)
{
    return *(sse_stream **)cgw_session_data(session);
}

static void add_id(cgw_output *output, const sse_stream *stream)
{
    cgw_buf_puts(&output->text, "id: ");
    cgw_buf_add(&output->text, cgw_buf_text(&stream->cursors));
    cgw_buf_putc(&output->text, '\n');
}

/* An event with no data moves a reader's last id, and is not dispatched. */
static void encode_no_data(cgw_output *output, cgw_message *message)
{
    (void)message;
    cgw_buf_putc(&output->text, '\n');
}

/* Replays of several subscriptions interleave, so no one cursor is safe until all are sent. */
static void add_event(sse_stream *stream, cgw_output *output)
{
    cgw_session *session = stream->ref.session;
    cgw_cursor cursor = cgw_outbox_next_cursor(session);
    if (!stream->has_caught_up && !cgw_session_is_replaying(session) &&
        cgw_outbox_count(session, CGW_WAITING) == 1) {
        stream->has_caught_up = true;
        cgw_cursors_owe_nothing(&stream->cursors);
    }
    if (cursor.sequence && (stream->has_caught_up || cgw_session_subscription_count(session) == 1))
        cgw_cursors_add(&stream->cursors, &cursor, CGW_KEEP_LATEST);
    if (cursor.sequence)
        add_id(output, stream);
    cgw_outbox_send(session, cgw_outbox_next_is_position(session) ? encode_no_data : stream->encoder, output,
                    0);
}

static void flush(cgw_session *session)
{
    sse_stream *stream = stream_of(session);
    cgw_output *output = &stream->ref.host->output;
    /* Nothing goes ahead of the response's head. */
    while (!stream->request && !stream->ref.busy && cgw_outbox_count(session, CGW_WAITING)) {
        while (cgw_outbox_count(session, CGW_WAITING) && cgw_output_size(output) < CGW_OUTPUT_FULL)
            add_event(stream, output);
        cgw_transport_ref_send(&stream->ref, output);
    }
}

static void prefetch(cgw_session *session)
{
    cgw_transport_ref_prefetch(&stream_of(session)->ref);
}

/* A stream that is not open yet is refused when its subscribe completes. */
static bool ended(cgw_session *session, cgw_end_reason reason)
{
    sse_stream *stream = stream_of(session);
    stream->ref.session = NULL;
    if (!stream->request && reason != CGW_END_DISCONNECTED) {
        cgw_transport_ref_note_end(&stream->ref, reason);
        cgw_transport_ref_send(&stream->ref, &(cgw_output){.last = true});
    }
    return false;
}

static const cgw_session_handler handler = {
    .data_size = sizeof(sse_stream *),
    .flush = flush,
    .ended = ended,
    .prefetch = prefetch,
    .gets_all_notices = true,
    .needs_acks = "this channel needs the ack extension",
    .cannot_confirm = "a plain stream cannot confirm the messages of this queue",
};

static void refuse(sse_stream *stream, cgw_status refusal)
{
    if (stream->ref.session)
        cgw_session_end(stream->ref.session, CGW_END_REFUSED);
    cgw_transport_ref_refuse(&stream->ref, refusal);
}

static void subscribed(cgw_completion *completion, const cgw_result *result)
{
    sse_stream *stream = CGW_OWNER(completion, sse_stream, completion);
    if (result->status.code) {
        refuse(stream, result->session_ended ? (cgw_status){503, "the session ended before its stream opened"}
                                             : result->status);
        return;
    }
    free(stream->request);
    stream->request = NULL;
    cgw_output *output = &stream->ref.host->output;
    cgw_buf_add(&stream->cursors, result->cursors);
    cgw_buf_puts(&output->text, "retry: 2000\n");
    if (stream->cursors.len)
        add_id(output, stream);
    cgw_buf_putc(&output->text, '\n');
    cgw_transport_ref_send(&stream->ref, output);
    cgw_session_wake(stream->ref.session);
}

static void admitted(cgw_completion *completion, const cgw_result *result)
{
    sse_stream *stream = CGW_OWNER(completion, sse_stream, completion);
    const cgw_request *request = stream->request;
    cgw_text channels = cgw_json_member(request->body, "channels");
    stream->ref.session = result->session;
    if (stream->ref.session)
        *(sse_stream **)cgw_session_data(stream->ref.session) = stream;
    if (!stream->ref.session || !cgw_names_are_valid(channels)) {
        refuse(stream, stream->ref.session ? CGW_BAD_NAMES : result->status);
        return;
    }
    cgw_session_set_listening(stream->ref.session, true);
    completion->done = subscribed;
    cgw_subscribe *subscribe = cgw_subscribe_new(stream->ref.session, completion, true);
    char name[CGW_CHANNEL_MAX + 1];
    for (cgw_names names = cgw_names_of(channels); cgw_names_next(&names, name);) {
        cgw_subscribe_add(subscribe, name);
        if (request->last_event_id.len)
            cgw_subscribe_from(subscribe, name, request->last_event_id);
    }
    if (cgw_json_member(request->body, "presence").at)
        cgw_subscribe_watch_presence(subscribe);
    cgw_subscribe_follow_positions(subscribe);
    cgw_subscribe_run(subscribe);
}

static void open_stream(cgw_transport_ref *ref, const cgw_request *borrowed)
{
    sse_stream *stream = (sse_stream *)ref;
    const cgw_request *request = stream->request = cgw_request_copy(borrowed);
    stream->encoder = cgw_json_member(request->body, "named").at ? cgw_sse_encode_named : cgw_sse_encode;
    stream->completion = (cgw_completion){admitted, .asked_ms = ref->host->now.ms};
    cgw_applicant applicant = {
        &handler, request->transport, request->address, {{request->bearer, request->cookie}}};
    cgw_session_open(ref->host->manager, &applicant, &stream->completion);
}

static void closed(cgw_transport_ref *ref)
{
    sse_stream *stream = (sse_stream *)ref;
    cgw_completion_cancel(&stream->completion);
    if (stream->ref.session)
        cgw_session_end(stream->ref.session, CGW_END_DISCONNECTED);
    cgw_buf_free(&stream->cursors);
    free(stream->request);
}

/* Any other POST here is Bayeux, whose clients may add to the path. */
static bool takes(const cgw_http_request *http)
{
    return http->method == CGW_HTTP_GET || cgw_json_member(cgw_json_validate(http->body), "channels").at;
}

static void add_channel(void *json, cgw_text name, cgw_text value)
{
    if (cgw_text_is(name, "channel")) {
        cgw_json_quote(json, value);
        cgw_buf_putc(json, ',');
    }
}

/* The request's body is a JSON object with `channels`, and perhaps `named` and `presence`. */
static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    cgw_text events = cgw_http_parameter(http, "events");
    if (events.at && !cgw_text_is(events, "named"))
        return (cgw_status){400, "events can only be named"};
    cgw_buf_puts(scratch, events.at ? "{\"named\":true,\"channels\":" : "{\"channels\":");
    if (http->method == CGW_HTTP_POST) {
        cgw_buf_add(scratch, cgw_json_member(cgw_json_validate(http->body), "channels"));
    } else if (cgw_http_parameter_count(http, "channel")) {
        cgw_buf_putc(scratch, '[');
        http->each_parameter(http->query, add_channel, scratch);
        scratch->at[scratch->len - 1] = ']';
    } else {
        return (cgw_status){400, "name a channel, as in ?channel=/prices/**"};
    }
    cgw_buf_puts(scratch,
                 cgw_text_is(cgw_http_parameter(http, "presence"), "true") ? ",\"presence\":true}" : "}");
    if (!request->last_event_id.len)
        request->last_event_id = cgw_http_parameter(http, "lastEventId");
    if (!request->bearer.len && http->takes_query_token)
        request->bearer = cgw_http_parameter(http, "access_token");
    request->transport = CGW_TRANSPORT_STREAM;
    request->body = cgw_buf_text(scratch);
    return CGW_OK;
}

const cgw_protocol cgw_rest_stream = {
    .takes = takes,
    .read_request = read_request,
    .only_streams = true,
    .ref_size = sizeof(sse_stream),
    .request = open_stream,
    .closed = closed,
};
