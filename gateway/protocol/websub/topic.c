/* topic.c: a channel's topic URL. It names the hub, and has the channel's latest message if its route keeps
 * one. */
#include "base/alloc.h"
#include "core/admission.h"
#include "core/outbox.h"
#include "core/session.h"
#include "core/subscribe.h"
#include "protocol/transport_ref.h"
#include "protocol/websub/content.h"
#include "protocol/websub/websub.h"

/* A publisher chose the content and its type, and the gateway's origin may have pages and cookies. */
#define INERT "X-Content-Type-Options: nosniff\nContent-Security-Policy: sandbox; default-src 'none'\n"

typedef struct {
    cgw_transport_ref ref;
    cgw_request
        *request; /* its body is a channel, a NUL, and one more byte if there may be a message to give */
    cgw_session *session;
    cgw_completion completion;
    bool is_subscribed;
    cgw_message *latest;
    cgw_output body;
} reader;

static reader *reader_of(cgw_session *session)
{
    return *(reader **)cgw_session_data(session);
}

static const char *channel_of(const cgw_http_request *http)
{
    const char *rest = cgw_http_path_below(http, http->config->websub.path);
    bool is_topic =
        http->config->websub.callbacks.count && cgw_text_starts(cgw_text_of(rest), CGW_TEXT("topics/"));
    return is_topic ? rest + strlen("topics") : NULL;
}

static bool takes(const cgw_http_request *http)
{
    return channel_of(http) != NULL;
}

static cgw_status read_request(const cgw_http_request *http, cgw_request *request, cgw_buf *scratch)
{
    const char *channel = channel_of(http);
    if (http->method != CGW_HTTP_GET && http->method != CGW_HTTP_HEAD)
        return (cgw_status){400,
                            "a topic takes GET or HEAD; subscribe at the hub that its Link header names"};
    if (!cgw_websub_has_topic(http->config, channel))
        return CGW_WEBSUB_NO_TOPIC;
    const cgw_route *route = strchr(channel, '*') ? NULL : cgw_config_route_of(http->config, channel);
    cgw_buf_add(scratch, (cgw_text){channel, strlen(channel) + 1});
    if (http->method == CGW_HTTP_GET && route && route->has_history)
        cgw_buf_putc(scratch, '?');
    request->transport = CGW_TRANSPORT_LONG_POLLING;
    request->is_brief = true;
    request->body = cgw_buf_text(scratch);
    return CGW_OK;
}

static void respond(reader *self)
{
    cgw_buf headers = {0};
    cgw_websub_add_links(&headers, cgw_session_manager_config(self->ref.host->manager),
                         self->request->body.at);
    if (self->latest) {
        cgw_websub_describe(&headers, self->latest);
        cgw_buf_puts(&headers, INERT);
    }
    cgw_output response = cgw_output_take(&self->body);
    response.status = self->latest ? 200 : 204;
    response.headers = cgw_buf_take(&headers);
    cgw_transport_ref_send(&self->ref, &response);
    cgw_output_free(&response);
}

static void flush(cgw_session *session)
{
    reader *self = reader_of(session);
    while (cgw_outbox_count(session, CGW_WAITING)) {
        cgw_message_unref(self->latest);
        self->latest = cgw_message_ref((cgw_message *)cgw_outbox_next(session, &(uint32_t){0}));
        cgw_output_reset(&self->body);
        cgw_outbox_send(session, cgw_websub_encode, &self->body, 0);
    }
    if (self->is_subscribed && !cgw_session_is_replaying(session))
        cgw_session_set_alarm(session, self->ref.host->now.ms); /* as the response ends the session */
}

static void respond_at_alarm(cgw_session *session)
{
    respond(reader_of(session));
}

static bool ended(cgw_session *session, cgw_end_reason reason)
{
    (void)reason;
    reader *self = reader_of(session);
    if (!self->session)
        return false;
    self->session = NULL;
    cgw_transport_ref_refuse(&self->ref, (cgw_status){503, "the session ended before the message was found"});
    return false;
}

static const cgw_session_handler handler = {
    .data_size = sizeof(reader *), .flush = flush, .ended = ended, .alarm = respond_at_alarm};

static void subscribed(cgw_completion *completion, const cgw_result *result)
{
    reader *self = CGW_OWNER(completion, reader, completion);
    self->is_subscribed = !result->status.code;
    if (self->is_subscribed)
        cgw_session_wake(self->session);
    else
        cgw_transport_ref_refuse(&self->ref, result->status);
}

static void admitted(cgw_completion *completion, const cgw_result *result)
{
    reader *self = CGW_OWNER(completion, reader, completion);
    if (!(self->session = result->session)) {
        cgw_transport_ref_refuse(&self->ref, result->status);
        return;
    }
    *(reader **)cgw_session_data(self->session) = self;
    completion->done = subscribed;
    cgw_subscribe *subscribe = cgw_subscribe_new(self->session, completion, false);
    cgw_subscribe_add(subscribe, self->request->body.at);
    cgw_subscribe_from(subscribe, self->request->body.at, CGW_TEXT("last"));
    cgw_subscribe_run(subscribe);
}

/* Any page can include a URL as a script, so the user's cookie proves nothing. */
static void take_request(cgw_transport_ref *ref, const cgw_request *borrowed)
{
    reader *self = (reader *)ref;
    const cgw_request *request = self->request = cgw_request_copy(borrowed);
    if (strlen(request->body.at) + 1 == request->body.len) {
        respond(self);
        return;
    }
    self->completion = (cgw_completion){admitted, .asked_ms = ref->host->now.ms};
    cgw_applicant applicant = {
        &handler, CGW_TRANSPORT_WEBSUB, request->address, {{request->bearer}}, .acks = true};
    cgw_session_open(ref->host->manager, &applicant, &self->completion);
}

static void closed(cgw_transport_ref *ref)
{
    reader *self = (reader *)ref;
    cgw_completion_cancel(&self->completion);
    cgw_session *session = self->session;
    self->session = NULL;
    if (session)
        cgw_session_end(session, CGW_END_DISCONNECTED);
    cgw_message_unref(self->latest);
    cgw_output_free(&self->body);
    free(self->request);
}

const cgw_protocol cgw_websub_topic = {
    .takes = takes,
    .read_request = read_request,
    .serves_head = true,
    .ref_size = sizeof(reader),
    .request = take_request,
    .closed = closed,
};
